//! Prints the bindings of `include/sdk_abi.h`, for `scripts/generate`.

fn main() -> Result<(), bindgen::BindgenError> {
    let bindings = bindgen::builder()
        .header(concat!(env!("CARGO_MANIFEST_DIR"), "/../include/sdk_abi.h"))
        .allowlist_file(".*sdk_abi.h")
        .formatter(bindgen::Formatter::Prettyplease)
        .translate_enum_integer_types(true)
        .derive_default(true)
        .use_core()
        .generate()?;
    print!("{bindings}");
    Ok(())
}
