//! Saved code objects come back as they were, or not at all.

use roctape_analyzer::model::Trace;
use roctape_collector::format::bytes_as_text;
use roctape_collector::format::tables::CodeObjectBytes;

use crate::fixture::Recording;

#[test]
fn only_a_whole_code_object_is_given_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    let elf: Vec<u8> = (0..=255).chain(*b"\\xff").collect();
    let row = |code_object| CodeObjectBytes { code_object, file_bytes: 260, ..Default::default() };
    for (code_object, part) in [(1, 100..260), (2, 0..100), (1, 0..100), (1, 100..260), (3, 100..260)] {
        let (offset, bytes) = (part.start as u64, recording.text(&bytes_as_text(&elf[part])));
        recording.push(CodeObjectBytes { offset, bytes, ..row(code_object) });
        recording.writer.flush().unwrap();
    }
    for (code_object, same_as) in [(4, 1), (5, 5), (6, 9)] {
        recording.push(CodeObjectBytes { same_as: Some(same_as), ..row(code_object) });
    }
    recording.writer.flush().unwrap();
    let trace = Trace::open(&[&recording.path]).unwrap();
    let found = [1, 2, 3, 4, 5, 6, 7].map(|id| trace.processes()[0].code_object_elf(id));
    assert_eq!(found, [Some(elf.clone()), None, None, Some(elf), None, None, None]);
}
