// Catches what a library's function throws, twice.
#include <stdexcept>
#include <string>

int main(int count, char **) {
    int caught = 0;
    for (int round = 0; round < 2; round++) {
        try {
            std::string().at(count);
        } catch (const std::out_of_range &) {
            caught++;
        }
    }
    return caught != 2;
}
