//! The files that hold timed events, with their names and columns.

use roctape_collector::format::tables::Domain;

/// What rocprofv3 calls a domain, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Hsa,
    Hip,
    Marker,
    Kernel,
    Copy,
    Scratch,
    Rccl,
    Allocation,
    RocDecode,
    RocJpeg,
}

impl Topic {
    /// What its files' names start with.
    pub fn stem(self) -> &'static str {
        match self {
            Self::Hsa => "hsa_api",
            Self::Hip => "hip_api",
            Self::Marker => "marker_api",
            Self::Kernel => "kernel",
            Self::Copy => "memory_copy",
            Self::Scratch => "scratch_memory",
            Self::Rccl => "rccl_api",
            Self::Allocation => "memory_allocation",
            Self::RocDecode => "rocdecode_api",
            Self::RocJpeg => "rocjpeg_api",
        }
    }

    /// Its name in statistics.
    pub fn title(self) -> String {
        if self == Self::Kernel { "KERNEL_DISPATCH".into() } else { self.stem().to_uppercase() }
    }

    pub fn header(self) -> &'static str {
        match self {
            Self::Kernel => {
                "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,\
                 Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,\
                 SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,\
                 Grid_Size_Z"
            }
            Self::Copy => {
                "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,\
                 Start_Timestamp,End_Timestamp"
            }
            Self::Allocation => {
                "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp"
            }
            Self::Scratch => {
                "Kind,Operation,Agent_Id,Queue_Id,Thread_Id,Alloc_Flags,Start_Timestamp,End_Timestamp,\
                 Allocation_Size"
            }
            _ => "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp",
        }
    }

    /// The file of an API's calls. Those of no known API go among HIP's.
    pub fn of_api(domain: Option<Domain>) -> Self {
        match domain {
            Some(Domain::HsaCore | Domain::HsaAmd | Domain::HsaImage | Domain::HsaFinalizer) => Self::Hsa,
            Some(Domain::Rccl) => Self::Rccl,
            Some(Domain::RocDecode) => Self::RocDecode,
            Some(Domain::RocJpeg) => Self::RocJpeg,
            _ => Self::Hip,
        }
    }
}
