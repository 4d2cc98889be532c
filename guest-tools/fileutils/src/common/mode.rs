//! Modes as `chmod` reads them.

pub const SET_USER: u32 = 0o4000;
pub const SET_GROUP: u32 = 0o2000;
pub const STICKY: u32 = 0o1000;
pub const EXECUTE: u32 = 0o111;
const SET_IDS: u32 = SET_USER | SET_GROUP;
const ALL: u32 = 0o7777;

/// A mode operand, such as `644` or `u+x,go=u-w`.
pub struct ModeChange(Vec<Step>);

struct Step {
    /// The bits of the classes that the clause names. With none, the umask decides.
    who: Option<u32>,
    operator: char,
    operand: Operand,
}

enum Operand {
    /// `exact` numbers clear the set-ID bits even of a directory.
    Number { bits: u32, exact: bool },
    /// `search` is the letter `X`.
    Letters { bits: u32, search: bool },
    /// The present permissions of the class at this position.
    Class { shift: u32 },
}

/// The outcome of a [`ModeChange`].
#[derive(Clone, Copy)]
pub struct NewMode {
    pub bits: u32,
    /// The bits that the change sets or clears whatever they were.
    pub decided: u32,
}

const OPERATORS: [char; 3] = ['+', '-', '='];

impl ModeChange {
    pub fn exactly(bits: u32) -> ModeChange {
        let operand = Operand::Number { bits, exact: true };
        ModeChange(vec![Step {
            who: Some(ALL),
            operator: '=',
            operand,
        }])
    }

    pub fn parse(text: &str) -> Option<ModeChange> {
        if let Some(bits) = parse_octal(text) {
            let operand = Operand::Number {
                bits,
                exact: text.len() > 4,
            };
            return Some(ModeChange(vec![Step {
                who: Some(ALL),
                operator: '=',
                operand,
            }]));
        }
        let mut steps = Vec::new();
        for clause in text.split(',') {
            let (classes, actions) = clause.split_at(clause.find(OPERATORS)?);
            let who = Some(parse_classes(classes)?).filter(|&bits| bits != 0);
            let operators = actions.chars().filter(|c| OPERATORS.contains(c));
            let mut actions = operators.zip(actions.split(OPERATORS).skip(1)).peekable();
            while let Some((operator, operand)) = actions.next() {
                let (who, operand) = match parse_octal(operand) {
                    Some(bits) if who.is_none() && actions.peek().is_none() => {
                        (Some(ALL), Operand::Number { bits, exact: true })
                    }
                    _ => (who, parse_letters(operand)?),
                };
                steps.push(Step {
                    who,
                    operator,
                    operand,
                });
            }
        }
        Some(ModeChange(steps))
    }

    /// `umask` may cost a call, so it is asked only by a clause that names no class.
    pub fn apply(&self, old: u32, is_directory: bool, umask: fn() -> u32) -> NewMode {
        let mut mode = NewMode {
            bits: old & ALL,
            decided: 0,
        };
        for step in &self.0 {
            let searchable = is_directory || mode.bits & EXECUTE != 0;
            let (bits, exact) = match step.operand {
                Operand::Number { bits, exact } => (bits, exact),
                Operand::Letters { bits, search: true } if searchable => (bits | EXECUTE, false),
                Operand::Letters { bits, .. } => (bits, false),
                Operand::Class { shift } => ((mode.bits >> shift & 7) * 0o111, false),
            };
            let bits = bits & step.who.unwrap_or_else(|| !umask());
            // A directory keeps the set-ID bits that the step does not spell out.
            let kept = if is_directory && !exact { SET_IDS } else { 0 };
            let (cleared, set) = match step.operator {
                '+' => (0, bits),
                '-' => (bits, 0),
                _ => (step.who.unwrap_or(ALL) & !kept, bits),
            };
            mode.bits = mode.bits & !cleared | set;
            mode.decided |= cleared | set;
        }
        mode
    }
}

fn parse_octal(text: &str) -> Option<u32> {
    let bits = u32::from_str_radix(text, 8).ok()?;
    (bits <= ALL && !text.starts_with('+')).then_some(bits)
}

fn parse_classes(text: &str) -> Option<u32> {
    text.chars().try_fold(0, |bits, class| match class {
        'u' => Some(bits | SET_USER | 0o700),
        'g' => Some(bits | SET_GROUP | 0o070),
        'o' => Some(bits | STICKY | 0o007),
        'a' => Some(ALL),
        _ => None,
    })
}

fn parse_letters(text: &str) -> Option<Operand> {
    let add_letter = |bits, letter| match letter {
        'r' => Some(bits | 0o444),
        'w' => Some(bits | 0o222),
        'x' => Some(bits | EXECUTE),
        's' => Some(bits | SET_IDS),
        't' => Some(bits | STICKY),
        'X' => Some(bits),
        _ => None,
    };
    Some(match text {
        "u" => Operand::Class { shift: 6 },
        "g" => Operand::Class { shift: 3 },
        "o" => Operand::Class { shift: 0 },
        _ => Operand::Letters {
            bits: text.chars().try_fold(0, add_letter)?,
            search: text.contains('X'),
        },
    })
}
