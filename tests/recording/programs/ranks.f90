! Sums 25 doubles over all ranks, through MPI's Fortran bindings.
program ranks
  use mpi
  implicit none
  double precision :: own(25), total(25)
  integer :: error
  own = 1
  call MPI_Init(error)
  call MPI_Allreduce(own, total, 25, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
