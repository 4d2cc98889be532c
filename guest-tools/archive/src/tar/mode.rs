//! The changes that `--mode` makes, in chmod's notation.

struct Step {
    /// The bits of the users named. None stands for all, less the umask.
    whom: Option<u32>,
    operator: u8,
    letters: Vec<u8>,
}

pub struct ModeChange {
    exactly: Option<u32>,
    steps: Vec<Step>,
    umask: u32,
}

impl ModeChange {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut change = Self {
            exactly: None,
            steps: Vec::new(),
            umask: tapebox_process::identify().umask,
        };
        if text.first()?.is_ascii_digit() {
            change.exactly = Some(
                u32::from_str_radix(str::from_utf8(text).ok()?, 8)
                    .ok()
                    .filter(|&mode| mode <= 0o7777)?,
            );
            return Some(change);
        }
        let is_operator = |byte: &u8| b"+-=".contains(byte);
        for clause in text.split(|&byte| byte == b',') {
            let (users, actions) = clause.split_at(clause.iter().position(is_operator)?);
            let bits = |user: &u8| {
                Some(
                    [0o4700, 0o2070, 0o1007, 0o7777]
                        [b"ugoa".iter().position(|known| known == user)?],
                )
            };
            let whom = users
                .iter()
                .try_fold(0, |whom, user| Some(whom | bits(user)?))?;
            for action in actions.chunk_by(|_, next| !is_operator(next)) {
                let (operator, letters) = (action[0], action[1..].to_vec());
                letters
                    .iter()
                    .all(|letter| b"rwxXstugo".contains(letter))
                    .then_some(())?;
                change.steps.push(Step {
                    whom: (whom != 0).then_some(whom),
                    operator,
                    letters,
                });
            }
        }
        Some(change)
    }

    pub fn apply(&self, mode: u32, is_dir: bool) -> u32 {
        self.steps
            .iter()
            .fold(self.exactly.unwrap_or(mode), |mode, step| {
                let bits = |letter: &u8| match letter {
                    b'r' => 0o444,
                    b'w' => 0o222,
                    b'X' if !is_dir && mode & 0o111 == 0 => 0,
                    b'x' | b'X' => 0o111,
                    b's' => 0o6000,
                    b't' => 0o1000,
                    b'u' => (mode >> 6 & 7) * 0o111,
                    b'g' => (mode >> 3 & 7) * 0o111,
                    _ => (mode & 7) * 0o111,
                };
                let named = step
                    .letters
                    .iter()
                    .map(bits)
                    .fold(0, |all, bits| all | bits)
                    & step.whom.unwrap_or(!self.umask);
                match step.operator {
                    b'+' => mode | named,
                    b'-' => mode & !named,
                    _ => mode & !step.whom.unwrap_or(0o7777) | named,
                }
            })
    }
}
