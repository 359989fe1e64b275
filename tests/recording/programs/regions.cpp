// Three Kokkos regions, each with a loop and a sum, and a section that holds a copy.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>

int main(int count, char **arguments) {
    Kokkos::ScopeGuard guard(count, arguments);
    Kokkos::View<double *> field("field", 100), spare("spare", 100);
    double sum = 0;
    for (int step = 0; step < 3; step++) {
        Kokkos::Profiling::pushRegion("step");
        Kokkos::parallel_for("fill", 100, [=](int i) { field(i) = i; });
        Kokkos::parallel_reduce("sum", 100, [=](int i, double &part) { part += field(i); }, sum);
        Kokkos::Profiling::popRegion();
    }
    Kokkos::Profiling::ProfilingSection section("saving");
    section.start();
    Kokkos::deep_copy(spare, field);
    section.stop();
    return sum != 4950;
}
