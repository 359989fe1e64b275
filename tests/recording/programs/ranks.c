// Four MPI ranks. Each passes messages round a ring, takes part in collectives of the world and of
// its half, and ends with 40 barriers, the first of which is in a pause.
#include <mpi.h>
#include <roctape.h>

int main(int count, char **arguments) {
    static double sent[1000], received[4000];
    int rank, counts[] = {1, 2, 3, 4}, places[] = {0, 1, 3, 6};
    MPI_Comm half;
    MPI_Request requests[2];
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int next = (rank + 1) % 4, last = (rank + 3) % 4;

    // The buffer is larger than the message, and only the status knows the sender.
    if (rank % 2 == 0) MPI_Send(sent, 100 + rank, MPI_DOUBLE, next, 7, MPI_COMM_WORLD);
    if (rank % 2 == 1)
        MPI_Recv(received, 1000, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Irecv(received, 5, MPI_INT, last, 8, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, 5, MPI_INT, next, 8, MPI_COMM_WORLD, &requests[1]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    MPI_Sendrecv(sent, 3, MPI_CHAR, next, 9, received, 50, MPI_CHAR, last, 9, MPI_COMM_WORLD,
                 statuses);
    MPI_Send(sent, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);

    MPI_Allreduce(MPI_IN_PLACE, received, 1000, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Gatherv(sent, rank + 1, MPI_INT, received, rank == 2 ? counts : 0, places,
                rank == 2 ? MPI_INT : MPI_DATATYPE_NULL, 2, MPI_COMM_WORLD);
    MPI_Alltoall(sent, 2, MPI_FLOAT, received, 2, MPI_FLOAT, MPI_COMM_WORLD);
    for (int round = 0; round < 2; round++) {
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
        MPI_Bcast(received, 10, MPI_INT, 1, half);
        MPI_Comm_free(&half);
    }
    for (int round = 0; round < 40; round++) {
        if (round == 0) roctape_stop();
        MPI_Barrier(MPI_COMM_WORLD);
        if (round == 0) roctape_start();
    }
    return MPI_Finalize();
}
