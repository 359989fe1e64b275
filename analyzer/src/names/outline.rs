//! The parts of a kernel's name: `return-type scope::function<arguments>(parameters)`.

const ANONYMOUS: &str = "(anonymous namespace)::";

/// The function with its scopes and nothing else: `at::native::reduce_kernel`. A name that is still
/// mangled, or cut short, gives as much as can be read from its beginning.
pub fn base_name(name: &str) -> String {
    if let Some((base, _)) = mangled_base(name) {
        return base;
    }
    let function = without_signature(name);
    let base: String = nesting(&function).filter(|&(_, _, depth)| depth == 0).map(|(_, c, _)| c).collect();
    if base.is_empty() { function } else { base }
}

/// Drops the return type, the parameters and anonymous namespaces.
pub(super) fn without_signature(name: &str) -> String {
    let name = name.replace(ANONYMOUS, "").replace(" >", ">");
    let name = without_return_type(name.split_once(" [clone ").map_or(&name, |(function, _)| function));
    let opens_parameters = |&(at, c, depth): &(usize, char, usize)| {
        c == '(' && depth == 1 && at > 0 && !name[..at].ends_with(' ')
    };
    nesting(name).find(opens_parameters).map_or(name, |(at, ..)| &name[..at]).to_owned()
}

/// A kernel returns `void`, at times spelled `std::enable_if<…>::type`.
pub(super) fn without_return_type(name: &str) -> &str {
    let first_word = nesting(name).find(|&(_, c, depth)| c == ' ' && depth == 0);
    match first_word.map(|(at, ..)| (&name[..at], &name[at + 1..])) {
        Some((word, rest)) if word == "void" || word.contains('<') && word.ends_with("::type") => rest,
        _ => name,
    }
}

/// Each character with its offset and the brackets that enclose it, its own included. Within
/// parentheses `<` and `>` may be comparisons, so there they do not count.
fn nesting(name: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut parentheses, mut angles, mut previous) = (0usize, 0usize, ' ');
    name.char_indices().map(move |(at, c)| {
        let follows_word = previous.is_alphanumeric() || matches!(previous, '_' | ']');
        previous = c;
        parentheses += usize::from(c == '(');
        angles += usize::from(c == '<' && parentheses == 0 && follows_word);
        let depth = parentheses + angles;
        angles = angles.saturating_sub(usize::from(c == '>' && parentheses == 0));
        parentheses = parentheses.saturating_sub(usize::from(c == ')'));
        (at, c, depth)
    })
}

/// The leading identifiers of a symbol, each of which the Itanium ABI writes after its length.
/// What follows them comes second.
pub(super) fn mangled_base(symbol: &str) -> Option<(String, &str)> {
    let mut rest = symbol.strip_prefix("_Z")?;
    let is_nested = rest.starts_with('N');
    let mut scopes = Vec::new();
    while is_nested || scopes.is_empty() {
        let Some((scope, after)) = identifier(rest.trim_start_matches(['N', 'L'])) else { break };
        scopes.push(scope);
        rest = after;
    }
    scopes.retain(|scope| !scope.is_empty() && !scope.starts_with("_GLOBAL__N"));
    (!scopes.is_empty()).then(|| (scopes.join("::"), rest))
}

/// Splits `3fooE` into `foo` and `E`.
pub(super) fn identifier(mangled: &str) -> Option<(&str, &str)> {
    let word = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
    word.split_at_checked(mangled[..mangled.len() - word.len()].parse().ok()?)
}
