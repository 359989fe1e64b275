// Rank 2 comes 100 ms late to each of 10 all-reduces, and rank 0 sends rank 1 messages that it
// matches first, as mpi4py does. With an argument, it uses a session and has no world.
#include <mpi.h>
#include <unistd.h>

int main(int count, char **arguments) {
#if MPI_VERSION >= 4
    if (count > 1) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm all;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
        MPI_Barrier(all);
        MPI_Comm_free(&all);
        MPI_Group_free(&group);
        return MPI_Session_finalize(&session);
    }
#endif
    int rank, has_come = 0, numbers[100] = {0};
    MPI_Message message;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int tag = 1; rank == 0 && tag <= 2; tag++)
        MPI_Send(numbers, 3 * tag, MPI_INT, 1, tag, MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Mprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(numbers, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
        while (!has_come) MPI_Improbe(0, 2, MPI_COMM_WORLD, &has_come, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(numbers, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
    for (int round = 0; round < 10; round++) {
        if (rank == 2) usleep(100000);
        MPI_Allreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
