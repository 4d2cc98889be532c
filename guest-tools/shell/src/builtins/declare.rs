//! `declare`, `local`, `export` and `readonly`.

use crate::ast::Subscript;
use crate::options::{EXTDEBUG, LOCALVAR_INHERIT, XTRACE};
use crate::parser::{parse_array, parse_reference, parse_subscript};
use crate::printer;
use crate::shell::{Definition, Flow, Interrupt, Shell};
use crate::text::{Bytes, as_name, leading_name, show};
use crate::variables::{
    ATTRIBUTE_LETTERS, Attributes, CAPITALIZED, COMPUTED, EXPORTED, LOWERCASE, NAMEREF, READONLY,
    TRACED, UNASSIGNED, UPPERCASE, Value,
};

#[derive(Default)]
struct Request {
    add: Attributes,
    remove: Attributes,
    /// The letters after `-` that are no attribute.
    letters: Vec<u8>,
    removes_array: bool,
    /// The function's scope, if new variables are to be local.
    scope: Option<usize>,
}

impl Request {
    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    fn parse<'a>(
        shell: &mut Shell,
        mut arguments: &'a [Bytes],
        allowed: &[u8],
    ) -> Flow<(Self, &'a [Bytes])> {
        let mut request = Self::default();
        while let Some([sign @ (b'-' | b'+'), letters @ ..]) = arguments
            .first()
            .map(Vec::as_slice)
            .filter(|argument| argument.len() > 1)
        {
            arguments = &arguments[1..];
            if letters == b"-" {
                break;
            }
            for letter in letters {
                match (
                    ATTRIBUTE_LETTERS.iter().find(|entry| entry.0 == *letter),
                    sign,
                ) {
                    _ if !allowed.contains(letter) => {
                        return Err(shell.invalid_option(*sign, *letter));
                    }
                    (Some((_, attribute)), b'-') => request.add |= attribute,
                    (Some((_, attribute)), _) => request.remove |= attribute,
                    (None, b'-') => request.letters.push(*letter),
                    (None, _) => request.removes_array |= b"aA".contains(letter),
                }
            }
        }
        Ok((request, arguments))
    }
}

/// `name`, `name[subscript]`, or either with `=value` or `+=value`.
struct Operand<'a> {
    name: &'a str,
    subscript: Option<Subscript>,
    append: bool,
    value: Option<&'a [u8]>,
    /// Whether the script wrote the value as `(...)`.
    is_list: bool,
}

impl<'a> Operand<'a> {
    fn parse(text: &'a [u8], is_list: bool) -> Option<Self> {
        let name = Some(leading_name(text)).filter(|name| !name.is_empty())?;
        let rest = &text[name.len()..];
        let (subscript, length) = if rest.starts_with(b"[") {
            parse_subscript(rest)
        } else {
            None
        }
        .unzip();
        let (append, value) = match &rest[length.unwrap_or(0)..] {
            [] => (false, None),
            [b'=', value @ ..] => (false, Some(value)),
            [b'+', b'=', value @ ..] => (true, Some(value)),
            _ => return None,
        };
        Some(Self {
            name,
            subscript,
            append,
            value,
            is_list,
        })
    }
}

const DECLARE_LETTERS: &[u8] = b"aAcfFgiIlnprtux";

pub fn declare(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let (mut request, operands) = Request::parse(shell, arguments, DECLARE_LETTERS)?;
    request.scope = shell
        .variables
        .function_scope()
        .filter(|_| !request.has(b'g'));
    if request.has(b'p') && !operands.is_empty() && !request.has(b'f') && !request.has(b'F') {
        return shell.for_each(operands, |shell, name| {
            match as_name(name).and_then(|name| shell.declaration(name)) {
                Some(declaration) => shell.print_line(declaration),
                None => Err(shell.fail(1, format_args!("{}: not found", show(name)))),
            }
        });
    }
    obey(shell, &request, operands)
}

pub fn local(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    if shell.variables.function_scope().is_none() {
        return Err(shell.fail(1, "can only be used in a function"));
    }
    declare(shell, arguments)
}

pub fn export(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let (mut request, operands) = Request::parse(shell, arguments, b"aAfnp")?;
    (request.add, request.remove) = if request.add == NAMEREF {
        (0, EXPORTED)
    } else {
        (EXPORTED, 0)
    };
    obey(shell, &request, operands)
}

pub fn readonly(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let (mut request, operands) = Request::parse(shell, arguments, b"aAfp")?;
    request.add = READONLY;
    obey(shell, &request, operands)
}

fn obey(shell: &mut Shell, request: &Request, operands: &[Bytes]) -> Flow {
    let lists = std::mem::take(&mut shell.array_arguments);
    let functions = request.has(b'f') || request.has(b'F');
    match operands {
        [] if functions => list_functions(shell, request),
        [] => list_variables(shell, request),
        _ if functions => shell.for_each(operands, |shell, name| {
            declare_function(shell, request, name)
        }),
        _ => shell.for_each(operands, |shell, text| {
            if text == b"-" && shell.builtin == "local" {
                shell.variables.save_options(shell.options);
                return Ok(0);
            }
            let operand = Operand::parse(text, lists.iter().any(|list| list == text));
            let operand = operand
                .filter(|operand| operand.subscript.is_none() || !sets_attribute_only(shell));
            let operand = operand.ok_or_else(|| shell.invalid_name(text))?;
            if !request.has(b'g') {
                return declare_variable(shell, request, &operand);
            }
            let locals = shell.variables.expose_global(operand.name);
            let flow = declare_variable(shell, request, &operand);
            shell.variables.cover_global(operand.name, locals);
            flow
        }),
    }
}

fn sets_attribute_only(shell: &Shell) -> bool {
    matches!(shell.builtin, "export" | "readonly")
}

fn make_local(shell: &mut Shell, name: &str, scope: usize, inherit: bool) -> Flow<()> {
    let outer = shell.variables.get(name);
    let (value, attributes) = match outer {
        Some(outer) if outer.scope == scope => return Ok(()),
        Some(outer) if outer.has(READONLY) && outer.scope == 0 => {
            return Err(shell.fail(1, format_args!("{name}: readonly variable")));
        }
        Some(outer) if inherit || shell.variables.is_temporary(outer) => (
            outer.value.clone(),
            outer.attributes & !(NAMEREF | COMPUTED),
        ),
        _ => (
            Value::Unset,
            outer.map_or(0, |outer| outer.attributes & EXPORTED),
        ),
    };
    let variable = shell.variables.entry_in(name, scope);
    (variable.value, variable.attributes) = (value, attributes);
    shell.variables.persist(name);
    shell.variables.changed(name);
    Ok(())
}

fn declare_variable(shell: &mut Shell, request: &Request, operand: &Operand) -> Flow {
    if request.add & NAMEREF != 0 {
        check_nameref(shell, request, operand)?;
        if operand.value == Some(operand.name.as_bytes()) {
            // With no local in the way, the name means the caller's variable, as it was meant to.
            shell.complain(format_args!(
                "warning: {}: circular name reference",
                operand.name
            ));
            return Ok(0);
        }
    }
    if let Some(scope) = request.scope {
        make_local(
            shell,
            operand.name,
            scope,
            request.has(b'I') || shell.options.has(LOCALVAR_INHERIT),
        )?;
    } else if request.add & (EXPORTED | READONLY) != 0 {
        shell.variables.persist_past_calls(operand.name);
    }
    let concerns_nameref = (request.add | request.remove) & NAMEREF != 0;
    let name = if concerns_nameref {
        operand.name.to_owned()
    } else {
        shell.final_name(operand.name)
    };
    if shell.builtin == "export"
        && request.remove == EXPORTED
        && operand.value.is_none()
        && shell.variables.get(&name).is_none()
    {
        return Ok(0);
    }
    if shell.variables.entry(&name).has(READONLY)
        && (operand.value.is_some() || request.remove & READONLY != 0)
    {
        if sets_attribute_only(shell) {
            shell.check_writable(&name)?;
        }
        return Err(shell.fail(1, format_args!("{name}: readonly variable")));
    }
    if operand.value.is_some() || !sets_attribute_only(shell) {
        set_kind(shell, request, &name, operand.subscript.is_some())?;
    }
    let variable = shell.variables.entry(&name);
    let cases = LOWERCASE | UPPERCASE | CAPITALIZED;
    let replaced = if request.add & cases != 0 { cases } else { 0 };
    variable.attributes =
        (variable.attributes & !replaced | request.add & !READONLY) & !request.remove;
    if let Some(value) = operand.value {
        assign(shell, request, &name, operand, value)?;
    }
    shell.variables.entry(&name).attributes |= request.add & READONLY;
    Ok(0)
}

fn check_nameref(shell: &mut Shell, request: &Request, operand: &Operand) -> Flow<()> {
    let name = operand.name;
    let existing = shell
        .variables
        .get(name)
        .filter(|variable| request.scope.is_none_or(|scope| scope == variable.scope));
    if operand.subscript.is_some() || existing.is_some_and(|variable| variable.value.is_array()) {
        return Err(shell.fail(
            1,
            format_args!("{name}: reference variable cannot be an array"),
        ));
    }
    match operand
        .value
        .map(<[u8]>::to_vec)
        .or_else(|| existing?.scalar().cloned())
    {
        Some(target) if target == name.as_bytes() && request.scope.is_none() => Err(shell.fail(
            1,
            format_args!("{name}: nameref variable self references not allowed"),
        )),
        Some(target) if parse_reference(&target).is_none() => Err(shell.fail(
            1,
            format_args!(
                "`{}': invalid variable name for name reference",
                show(&target)
            ),
        )),
        _ => Ok(()),
    }
}

/// Makes the variable the kind of array that was asked for.
fn set_kind(shell: &mut Shell, request: &Request, name: &str, subscripted: bool) -> Flow<()> {
    let variable = shell.variables.entry(name);
    let refusal = match variable.value {
        Value::Indexed(_) if request.has(b'A') => "cannot convert indexed to associative array",
        Value::Associative(_) if request.has(b'a') => "cannot convert associative to indexed array",
        Value::Indexed(_) | Value::Associative(_) if request.removes_array => {
            "cannot destroy array variables in this way"
        }
        _ => {
            if request.has(b'a') || request.has(b'A') || subscripted {
                variable.attributes |= if variable.is_set() { 0 } else { UNASSIGNED };
                variable.value.make_array(request.has(b'A'));
            }
            return Ok(());
        }
    };
    Err(shell.fail(1, format_args!("{name}: {refusal}")))
}

fn assign(
    shell: &mut Shell,
    request: &Request,
    name: &str,
    operand: &Operand,
    value: &[u8],
) -> Flow<()> {
    let takes_list = shell.value(name).is_array()
        && operand.subscript.is_none()
        && (!sets_attribute_only(shell) || request.has(b'a') || request.has(b'A'));
    if operand.is_list || takes_list && matches!(value, [b'(', .., b')']) {
        let elements = parse_array(value).map_err(|error| shell.fail(1, &error.message))?;
        let items = shell.expand_elements(&elements, shell.is_associative(name))?;
        return shell.store_items(name, items, operand.append);
    }
    if shell.options.has(XTRACE) && sets_attribute_only(shell) {
        shell.trace(&[name.as_bytes(), b"=", &crate::quoting::traced(value)].concat());
    }
    let (name, key) = if request.add & NAMEREF != 0 {
        (name.into(), None)
    } else {
        shell.locate(name, operand.subscript.as_ref())?
    };
    shell.store(&name, key, value.to_vec(), operand.append)
}

fn list_variables(shell: &mut Shell, request: &Request) -> Flow {
    let only_locals = shell.builtin == "local";
    if request.add == 0 && request.letters.is_empty() && !only_locals {
        return shell.run_builtin_named("set", &[]);
    }
    let mut text = Vec::new();
    for (name, variable) in shell.variables.visible() {
        let wanted = (request.add == 0 || variable.has(request.add))
            && (!request.has(b'a') || matches!(variable.value, Value::Indexed(_)))
            && (!request.has(b'A') || matches!(variable.value, Value::Associative(_)))
            && (!only_locals || request.scope == Some(variable.scope));
        if wanted && let Some(declaration) = shell.declaration(name) {
            text.extend(declaration);
            text.push(b'\n');
        }
    }
    shell.print(text)
}

impl Definition {
    pub fn attribute_letters(&self) -> Bytes {
        let letters = [
            (self.readonly, b'r'),
            (self.traced, b't'),
            (self.exported, b'x'),
        ];
        letters
            .into_iter()
            .filter_map(|(on, letter)| on.then_some(letter))
            .collect()
    }
}

impl Shell {
    pub fn sorted_functions(&self) -> Vec<(&Bytes, &Definition)> {
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_unstable_by_key(|entry| entry.0);
        functions
    }
}

fn list_functions(shell: &mut Shell, request: &Request) -> Flow {
    let mut text = Vec::new();
    for (name, definition) in shell.sorted_functions() {
        let letters = definition.attribute_letters();
        if request.add != 0
            && !ATTRIBUTE_LETTERS
                .iter()
                .any(|(letter, attribute)| request.add & attribute != 0 && letters.contains(letter))
        {
            continue;
        }
        if !request.has(b'F') {
            text.extend(printer::function(&definition.function));
        }
        if request.has(b'F') || !letters.is_empty() {
            text.extend([b"declare -f", &letters[..], b" ", name, b"\n"].concat());
        }
    }
    shell.print(text)
}

fn declare_function(shell: &mut Shell, request: &Request, name: &[u8]) -> Flow {
    let Some(definition) = shell.functions.get_mut(name) else {
        return Err(match shell.builtin {
            "export" | "readonly" => shell.fail(1, format_args!("{}: not a function", show(name))),
            _ if request.has(b'p') => shell.fail(1, format_args!("{}: not found", show(name))),
            _ => Interrupt::Fail(1),
        });
    };
    if request.add | request.remove == 0 {
        let text = if !request.has(b'F') {
            printer::function(&definition.function)
        } else if shell.options.has(EXTDEBUG) {
            format!(
                "{} {} {}\n",
                show(name),
                definition.function.body.line,
                show(&definition.source)
            )
            .into_bytes()
        } else {
            [name, b"\n"].concat()
        };
        return shell.print(text);
    }
    definition.readonly |= request.add & READONLY != 0;
    for (flag, attribute) in [
        (&mut definition.exported, EXPORTED),
        (&mut definition.traced, TRACED),
    ] {
        *flag = (*flag || request.add & attribute != 0) && request.remove & attribute == 0;
    }
    Ok(0)
}
