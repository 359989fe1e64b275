//! Steps in real traces. The counts are those of a kernel or range that runs once for each token or batch.

use crate::support::{corpus, figures};

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn corpus_steps_are_whole_iterations() {
    for (set, expected) in [
        ("rocpd-llama-r9700", &["kernels warm-up 1", "kernels steady 8"][..]),
        ("v1-llama", &["kernels warm-up 1", "kernels steady 1"]),
        ("v3csv-llama-decode", &["kernels warm-up 2", "kernels steady 4"]),
        ("v3json-tracelens", &["kernels warm-up 2", "kernels steady 48"]),
        ("rpd-raptor", &["range warm-up 2", "range steady 20"]),
        ("kineto-mi300-qwen", &["range steady 1"]),
        ("kineto-vllm-graph", &["range steady 1"]),
        ("v3csv-llama-prefill", &[]),
    ] {
        assert_eq!(figures("steps", &corpus(set), "source phase steps"), expected, "{set}");
    }
}
