//! Real MPI jobs of four ranks.

use std::collections::BTreeSet;

use super::{assert_near, machine, record};
use crate::rig::{Rig, Run, Trace, number};

fn job<'a>(rig: &'a Rig, library: &str) -> Run<'a> {
    let launcher = record(rig, "--trace=mpi", format!("mpiexec.{library}")).args(&["-n", "4"]);
    let variables = [
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ("OMPI_MCA_pml", "ob1"),
        ("OMPI_MCA_btl", "self,tcp"),
        ("OMPI_MCA_btl_tcp_if_include", "lo"),
        ("UCX_TLS", "self,sm"),
    ];
    variables.into_iter().fold(launcher, |run, (name, value)| run.env(name, value))
}

fn assert_events(trace: &Trace) {
    assert_eq!(trace.info().lines("rank"), ["0", "1", "2", "3"]);
    let mut halves = Vec::new();
    for process in &trace.processes {
        let rank: u64 = process.property("rank").unwrap().parse().unwrap();
        let (next, last, rows) = ((rank + 1) % 4, (rank + 3) % 4, process.rows("communications"));
        let mut expected = vec![
            match rank % 2 {
                0 => format!("MPI_Send send {next} 7 {} -", 8 * (100 + rank)),
                _ => format!("MPI_Recv receive {last} 7 {} -", 8 * (100 + last)),
            },
            format!("MPI_Irecv receive {last} 8 20 -"),
            format!("MPI_Isend send {next} 8 20 -"),
            format!("MPI_Sendrecv send {next} 9 3 -"),
            format!("MPI_Sendrecv receive {last} 9 3 -"),
            "MPI_Allreduce all-reduce - - 8000 1".into(),
            format!("MPI_Gatherv gather 2 - {} 2", if rank == 2 { 40 } else { 4 * (rank + 1) }),
            "MPI_Alltoall all-to-all - - 32 3".into(),
        ];
        expected.extend((5..=43).map(|sequence| format!("MPI_Barrier barrier - - - {sequence}")));
        let of_world = rows.with("communicator", 1).with("ranks", 4).with("own_rank", rank);
        assert_eq!(of_world.lines("operation pattern peer tag bytes sequence"), expected);
        let of_halves = rows.with("ranks", 2);
        of_halves.assert_tally(
            "operation own_rank peer bytes sequence",
            &[(&format!("MPI_Bcast {} 1 40 1", rank / 2), 2)],
        );
        halves.push((rank % 2, of_halves.lines("communicator")));
    }
    let halves = BTreeSet::from_iter(halves);
    assert_eq!(halves.len(), 2, "the ranks of a half agree on its numbers");
    assert_eq!(halves.iter().flat_map(|(_, ids)| ids).collect::<BTreeSet<_>>().len(), 4);

    let calls = trace.report("api");
    for (name, count) in
        [("MPI_Init", 4), ("MPI_Send", 6), ("MPI_Waitall", 4), ("MPI_Comm_split", 8), ("MPI_Finalize", 4)]
    {
        assert_eq!(calls.named(name).one()["calls"], count, "{name}");
    }
    let sum = trace.report("communication").named("MPI_Allreduce").one();
    let bandwidth = 32_000.0 * 1e9 / number(&sum, "total_ns") as f64;
    assert_near(sum["bytes_per_second"].as_f64().unwrap(), bandwidth, 1.0);
    assert_near(sum["bus_bytes_per_second"].as_f64().unwrap(), 1.5 * bandwidth, 1.0);
    let pairs = trace.report("communication --by peer").lines("sender receiver calls bytes");
    assert_eq!(pairs, ["2 3 3 839", "0 1 3 823", "1 2 2 23", "3 0 2 23"]);
}

#[test]
#[ignore = "needs Open MPI"]
fn open_mpi_ranks_have_their_peers_and_sizes() {
    let rig = machine();
    assert_events(&job(&rig, "openmpi").arg(rig.build_with("mpicc.openmpi", "ranks.c", &[])).trace());
}

#[test]
#[ignore = "needs MPICH"]
fn mpich_ranks_have_their_peers_and_sizes() {
    let rig = machine();
    assert_events(&job(&rig, "mpich").arg(rig.build_with("mpicc.mpich", "ranks.c", &[])).trace());
}

#[test]
#[ignore = "needs Open MPI, MPICH and gfortran"]
fn fortran_is_recorded_through_its_bindings() {
    let rig = machine();
    for library in ["openmpi", "mpich"] {
        let trace =
            job(&rig, library).arg(rig.build_with(&format!("mpif90.{library}"), "ranks.f90", &[])).trace();
        assert_eq!(trace.report("communication").lines("name ranks calls bytes"), ["MPI_Allreduce 4 4 800"]);
    }
}

#[test]
#[ignore = "needs Open MPI, and namespaces"]
fn a_clock_offset_that_is_planted_in_two_ranks_is_recovered() {
    const ON_TWO_HOSTS: &str = r#"
        [ "$OMPI_COMM_WORLD_RANK" -lt 2 ] && exec "$0"
        exec unshare --user --map-root-user --uts sh -c 'hostname ahead && LD_PRELOAD=$1:$LD_PRELOAD exec "$0"' "$0" "$1""#;
    let rig = machine();
    let programs = [
        rig.build_with("mpicc.openmpi", "ranks.c", &[]),
        rig.build_with("cc", "fast_clock.c", &["-shared", "-fPIC"]),
    ];
    let trace = job(&rig, "openmpi").args(&["sh", "-c", ON_TWO_HOSTS]).args(&programs).trace();
    let ahead = trace.report("clocks").named("ahead").one();
    assert_eq!(ahead["aligned_by"], "collectives");
    let error_ns = number(&ahead, "error_ns") as f64;
    assert_near(ahead["correction_ns"].as_f64().unwrap(), -250e6, error_ns);
    assert!(error_ns < 125e6, "the stated error rules out no offset at all");
}

#[test]
#[ignore = "needs Open MPI"]
fn a_late_rank_is_the_straggler_and_matched_messages_have_their_sizes() {
    let rig = machine();
    let trace =
        job(&rig, "openmpi").arg(rig.build_with("mpicc.openmpi", "late_rank.c", &["-fno-plt"])).trace();
    let late = trace.report("ranks --sort caused_wait --limit 1").one();
    assert_eq!([number(&late, "rank"), number(&late, "collectives")], [2, 10]);
    // Three ranks wait for most of ten sleeps. A busy machine keeps some from coming in time.
    assert_near(number(&late, "caused_wait_ns") as f64, 3e9, 1.5e9);
    let received = trace.processes.iter().flat_map(|process| {
        process.rows("communications").with("pattern", "receive").lines("peer tag bytes")
    });
    assert_eq!(Vec::from_iter(received), ["0 1 12", "0 2 24"]);
}

#[test]
#[ignore = "needs MPICH 4"]
fn a_program_that_has_only_a_session_runs() {
    let rig = machine();
    let trace =
        job(&rig, "mpich").arg(rig.build_with("mpicc.mpich", "late_rank.c", &[])).arg("session").trace();
    assert_eq!(trace.report("api").named("MPI_Barrier").one()["calls"], 4);
}
