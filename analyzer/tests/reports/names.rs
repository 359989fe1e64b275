//! Demangling and shortening.

use roctape_analyzer::names::{demangle, shorten, shorten_all};

#[test]
fn symbols_demangle_or_stay_as_they_are() {
    for (symbol, name) in [
        ("_Z5scalePfi.kd", "scale(float*, int)"),
        ("_Z4gemmIDF16_EvPT_.kd", "void gemm<_Float16>(_Float16*)"),
        ("_Z4gemmIDF16bEvPT_.kd", "void gemm<std::bfloat16_t>(std::bfloat16_t*)"),
        ("__amd_rocclr_copyBuffer.kd", "__amd_rocclr_copyBuffer"),
        ("_Z4tileILm3ELj8ELln1EEvl", "void tile<3ul, 8u, -1l>(long)"),
        ("f", "f"),
        ("_Z99cut_short.kd", "_Z99cut_short"),
    ] {
        assert_eq!(demangle(symbol), name);
    }
}

#[test]
fn a_symbol_nested_without_end_stays_raw() {
    let symbol = format!("_Z1f{}i{}", "I1a".repeat(5000), "E".repeat(5000));
    assert_eq!(demangle(&symbol), symbol);
}

#[test]
fn what_tells_least_goes_first() {
    let name = "void at::native::(anonymous namespace)::elementwise<4, at::Add<float>, std::array<char*, 3ul> >(int, at::Add<float>)";
    for (columns, label) in [
        (200, name),
        (80, "at::native::elementwise<4, at::Add<float>, std::array<char*, 3ul>>"),
        (50, "elementwise<4, Add<float>, array<char*, 3ul>>"),
        (40, "elementwise<4, Add<…>, array<…>>"),
        (20, "elementwise<4, Add…>"),
        (12, "elementwise"),
        (7, "elem…se"),
    ] {
        assert_eq!(shorten(name, columns), label);
    }
}

#[test]
fn long_names_that_look_alike_show_where_they_differ() {
    let name = |kind| {
        format!("void ck::gemm<ck::Tile<{0}>, ck::Tile<{kind}, {0}> >(int)", "ck::Seq<1>, ".repeat(400))
    };
    let labels = shorten_all(&[&name("half"), &name("bfloat")], 24);
    assert!(labels[0].starts_with("gemm<…half") && labels[1].starts_with("gemm<…bfloat"), "{labels:?}");
}
