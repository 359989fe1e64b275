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

#[test]
fn every_spelling_of_half_precision_gets_its_own_readable_label() {
    let symbols = [
        "_Z4gemmIDF16_EvPT_",
        "_Z4gemmIDF16bEvPT_",
        "_Z4gemmIDhEvPT_",
        "_Z4gemmIu6__bf16EvPT_",
        "_Z4gemmI14__hip_bfloat16EvPT_",
        // As tools cut them short, and as an older demangler misreads one.
        "_ZN7ck_tile6kentryILi1ENS_4FmhaIDF16bS1A_Lb0ENS_9Pipe",
        "_ZN7ck_tile6kentryILi1ENS_4FmhaIDF16_S1A_Lb0ENS_9Pipe",
        "void scale<bool _Accum, 4>(int)",
    ];
    let names = symbols.map(demangle);
    assert_eq!(
        shorten_all(&names.each_ref().map(String::as_str), 21),
        [
            "gemm<_Float16>",
            "gemm<std::bfloat16_t>",
            "gemm<half>",
            "gemm<__bf16>",
            "gemm<__hip_bfloat16>",
            "kentry<1, Fmha, bfl…>",
            "kentry<1, Fmha, _Fl…>",
            "scale<bfloat16_t, 4>"
        ]
    );
}

#[test]
fn many_instances_of_a_template_show_what_sets_each_apart() {
    let name = |functor, kind| {
        let filler = "ck::Seq<1>, ".repeat(900);
        format!(
            "void at::elementwise<{filler}{functor}(at::TensorIterator&)::{{lambda()#{}}}::operator()() const::{{lambda({kind})#1}}>(int)",
            str::len(kind)
        )
    };
    let names = [name("copy", "float"), name("copy", "long"), name("sigmoid", "float")];
    assert!(names[0].len() > 10_000);
    assert_eq!(
        shorten_all(&names.each_ref().map(String::as_str), 30),
        ["elementwise<…copy,float", "elementwise<…copy,long", "elementwise<…sigmoid"]
    );
}
