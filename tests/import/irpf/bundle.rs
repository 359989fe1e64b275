//! Writes IRPF bundles, field by field in the order of the producer's structs.

pub const ABSENT: u32 = u32::MAX;

/// Little-endian fields, which the callers pad as a C compiler would.
#[derive(Default)]
struct Packed(Vec<u8>);

impl Packed {
    fn words(mut self, words: &[u32]) -> Self {
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        self
    }

    fn longs(mut self, longs: &[u64]) -> Self {
        self.0.extend(longs.iter().flat_map(|long| long.to_le_bytes()));
        self
    }

    /// With its length in front.
    fn item(self) -> Vec<u8> {
        [&(self.0.len() as u32 + 4).to_le_bytes()[..], &self.0].concat()
    }
}

fn words(words: &[u32]) -> Packed {
    Packed::default().words(words)
}

pub fn device(ordinal: u32, flags: u32, ticks_per_second: u64) -> Vec<u8> {
    words(&[flags, ordinal, 1]).longs(&[0, 0, ticks_per_second]).item()
}

pub fn function(executable: u64, ordinal: u32, name: &str) -> Vec<u8> {
    let fixed = words(&[0]).longs(&[executable]).words(&[ordinal, 0, 0, 0, 1, 1, 1, name.len() as u32]);
    Packed([fixed.longs(&[0, 0]).0, name.into()].concat()).item()
}

pub fn correlation(device: u32, flags: u32, tick: u64, host_ns: u64) -> Vec<u8> {
    words(&[flags, device, 0]).longs(&[1, tick, host_ns, 0, 0, 0, 0]).item()
}

/// Of a function of executable 7.
pub fn shaped(function: u32, groups: [u32; 3], size: [u32; 3], ticks: [u64; 2]) -> Vec<u8> {
    words(&[0])
        .longs(&[1, 1, 0, 7])
        .words(&[ABSENT, function])
        .words(&groups)
        .words(&size)
        .longs(&ticks)
        .item()
}

pub fn dispatch(function: u32, start_tick: u64, end_tick: u64) -> Vec<u8> {
    shaped(function, [2, 3, 4], [64, 2, 1], [start_tick, end_tick])
}

/// Type 2 is a dispatch of 5 workgroups of 32, of a function of executable 7.
pub fn operation(kind: u32, command_buffer: u64, function: u32) -> Vec<u8> {
    let place = words(&[kind, 0, 0]).longs(&[command_buffer]).words(&[ABSENT; 2]).longs(&[7]);
    place.words(&[function, 0, 5, 1, 1, 32, 1, 1]).longs(&[0; 3]).words(&[ABSENT; 4]).words(&[0, 0]).item()
}

/// Type 2 is a direct dispatch, and type 3 runs the command buffer.
pub fn queue_event(kind: u32, command_buffer: u64) -> Vec<u8> {
    words(&[kind, 0, 0]).longs(&[1, 500, 1, command_buffer, 0, 0]).words(&[0; 6]).longs(&[0, 0]).item()
}

/// The fields of the records to come, and the records so far.
#[derive(Default)]
pub struct Bundle {
    pub session: u64,
    pub device: u32,
    pub queue: u32,
    pub is_truncated: bool,
    pub dropped: u64,
    records: Vec<u8>,
}

impl Bundle {
    /// An open session with one device, and the functions `gemm` and `relu` of executable 7.
    pub fn at_rate(ticks_per_second: u64) -> Self {
        let mut bundle = Self { session: 1, ..Self::default() };
        bundle.begin().chunk("devices", &[device(0, 2, ticks_per_second)]);
        bundle.chunk("executable-functions", &[function(7, 0, "gemm"), function(7, 1, "relu")]);
        bundle
    }

    pub fn begin(&mut self) -> &mut Self {
        self.record(1, 0, "session", &[])
    }

    pub fn chunk(&mut self, family: &str, items: &[Vec<u8>]) -> &mut Self {
        self.record(2, 0, family, &items.concat())
    }

    pub fn dispatches(&mut self, items: &[Vec<u8>]) -> &mut Self {
        self.chunk("dispatch-events", items)
    }

    pub fn end(&mut self, status: u32) -> &mut Self {
        self.record(3, status, "session", &[])
    }

    pub fn finished(&self) -> Vec<u8> {
        self.file(24 + self.records.len() as u64)
    }

    pub fn unfinished(&self) -> Vec<u8> {
        self.file(0)
    }

    fn file(&self, length: u64) -> Vec<u8> {
        [&b"IRPF"[..], &words(&[2, 24, 0]).longs(&[length]).0, &self.records].concat()
    }

    fn record(&mut self, kind: u32, status: u32, family: &str, payload: &[u8]) -> &mut Self {
        let (content_type, name) = (format!("application/vnd.iree.hal.profile.{family}"), "amd-gpu");
        let length = 104 + content_type.len() + name.len() + payload.len();
        let header = Packed::default()
            .longs(&[length as u64, payload.len() as u64, self.session, 0, 0, 0, 0])
            .words(&[104, content_type.len() as u32, name.len() as u32, self.device, self.queue, 0])
            .longs(&[std::mem::take(&mut self.is_truncated).into(), std::mem::take(&mut self.dropped)])
            .words(&[status, kind]);
        self.records.extend([&header.0, content_type.as_bytes(), name.as_bytes(), payload].concat());
        self
    }
}
