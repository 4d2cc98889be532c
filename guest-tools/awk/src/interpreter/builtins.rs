//! Dispatches the built-in functions, and has those for numbers, time and streams.

use jiff::tz::TimeZone;
use tapebox_toolkit::text;

use super::{Interpreter, Outcome};
use crate::ast::{Expr, special};
use crate::builtin::Builtin;
use crate::value::Value;
use crate::{characters, number, time};

/// SplitMix64.
pub(super) struct Random {
    seed: i64,
    state: u64,
}

impl Random {
    pub fn new(seed: i64) -> Self {
        Self {
            seed,
            state: seed as u64,
        }
    }

    fn fraction(&mut self) -> f64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << f64::MANTISSA_DIGITS) as f64
    }
}

/// As in gawk, a result too wide for an `f64` loses its highest bits, not its lowest.
fn from_bits(bits: u64) -> f64 {
    let zeros = bits.trailing_zeros() % u64::BITS;
    (((bits >> zeros) & ((1 << f64::MANTISSA_DIGITS) - 1)) << zeros) as f64
}

impl Interpreter<'_> {
    #[inline(never)]
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Expr]) -> Outcome<Value> {
        use Builtin::*;
        self.check_stack()?;
        let number = match builtin {
            Substr => return self.substring(arguments),
            Gensub => return self.gensub(arguments),
            Strftime => return self.strftime(arguments),
            Sprintf => return self.sprintf(arguments),
            Tolower => {
                return Ok(Value::string(&characters::to_lower(
                    self.string(&arguments[0])?.stored_text(),
                )));
            }
            Toupper => {
                return Ok(Value::string(&characters::to_upper(
                    self.string(&arguments[0])?.stored_text(),
                )));
            }
            Typeof => return self.type_of(&arguments[0]),
            Length => self.length(&arguments[0])? as f64,
            Index => self.index(arguments)? as f64,
            Match => self.find_match(arguments)? as f64,
            Sub | Gsub => self.substitute(arguments, builtin == Gsub)? as f64,
            Split | Patsplit => self.split(builtin, arguments)? as f64,
            Asort | Asorti => self.sort(builtin, arguments)? as f64,
            Isarray => self.argument(&arguments[0])?.as_array().is_some().into(),
            Int => self.number(&arguments[0])?.trunc(),
            Sin => self.number(&arguments[0])?.sin(),
            Cos => self.number(&arguments[0])?.cos(),
            Exp => self.number(&arguments[0])?.exp(),
            Atan2 => self
                .number(&arguments[0])?
                .atan2(self.number(&arguments[1])?),
            Log => self.of_non_negative(builtin, &arguments[0], f64::ln)?,
            Sqrt => self.of_non_negative(builtin, &arguments[0], f64::sqrt)?,
            Rand => self.random.fraction(),
            Srand => {
                let seed = arguments
                    .first()
                    .map_or_else(|| Ok(time::now()), |seed| self.number(seed))?;
                std::mem::replace(&mut self.random, Random::new(seed as i64)).seed as f64
            }
            Strtonum => self.strtonum(&arguments[0])?,
            And => self.bitwise(builtin, arguments, |left, right| left & right)?,
            Or => self.bitwise(builtin, arguments, |left, right| left | right)?,
            Xor => self.bitwise(builtin, arguments, |left, right| left ^ right)?,
            Lshift => self.bitwise(builtin, arguments, |bits, count| {
                bits.wrapping_shl(count as u32)
            })?,
            Rshift => self.bitwise(builtin, arguments, |bits, count| {
                bits.wrapping_shr(count as u32)
            })?,
            Compl => from_bits(!self.bits(builtin, arguments, 0)?),
            Systime => time::now(),
            Mktime => time::parse(&self.text(&arguments[0])?, self.zone(arguments.get(1))?)
                .unwrap_or(-1.0),
            Close => self.close(arguments)?.into(),
            Fflush => self.flush(arguments.first())?.into(),
            System => self.system(&arguments[0])?.into(),
        };
        Ok(Value::Number(number))
    }

    fn sprintf(&mut self, arguments: &[Expr]) -> Outcome<Value> {
        let mut text = self.take_buffer();
        self.format(arguments, &mut text)?;
        let value = Value::string(&text);
        self.return_buffer(text);
        Ok(value)
    }

    fn type_of(&mut self, argument: &Expr) -> Outcome<Value> {
        let name = match self.argument(argument)? {
            Value::Array(array) if array.is_used() => "array",
            Value::Array(_) => "untyped",
            Value::Unset => "unassigned",
            Value::Number(_) => "number",
            Value::Regex(_) => "regexp",
            value if value.numeric().is_some() => "strnum",
            _ => "string",
        };
        Ok(Value::string(name.as_bytes()))
    }

    fn of_non_negative(
        &mut self,
        builtin: Builtin,
        argument: &Expr,
        function: fn(f64) -> f64,
    ) -> Outcome<f64> {
        let number = self.number(argument)?;
        if number < 0.0 {
            self.warn(format_args!(
                "{}: received negative argument {number}",
                builtin.name()
            ));
            return Ok(-f64::NAN);
        }
        Ok(function(number))
    }

    fn strtonum(&mut self, argument: &Expr) -> Outcome<f64> {
        let value = self.evaluate(argument)?;
        Ok(match value.stored_text() {
            text @ [b'0', ..] => number::literal_prefix(text).0,
            _ => value.number(),
        })
    }

    fn bits(&mut self, builtin: Builtin, arguments: &[Expr], index: usize) -> Outcome<u64> {
        let number = self.number(&arguments[index])?;
        if number < 0.0 {
            let (name, position) = (builtin.name(), index + 1);
            return Err(self.fatal(format_args!(
                "{name}: argument {position} negative value {number} is not allowed"
            )));
        }
        Ok(number as u64)
    }

    fn bitwise(
        &mut self,
        builtin: Builtin,
        arguments: &[Expr],
        combine: fn(u64, u64) -> u64,
    ) -> Outcome<f64> {
        let mut bits = self.bits(builtin, arguments, 0)?;
        for index in 1..arguments.len() {
            bits = combine(bits, self.bits(builtin, arguments, index)?);
        }
        Ok(from_bits(bits))
    }

    fn zone(&mut self, wants_utc: Option<&Expr>) -> Outcome<TimeZone> {
        if wants_utc.map_or(Ok(false), |flag| self.test(flag))? {
            // C's `gmtime` has this name for it.
            return Ok(tapebox_zone::named(b"GMT0"));
        }
        Ok(tapebox_zone::named(
            &self.special_element(special::ENVIRON, &"TZ".into()),
        ))
    }

    #[inline(never)]
    fn strftime(&mut self, arguments: &[Expr]) -> Outcome<Value> {
        let format = match arguments.first() {
            Some(format) => self.text(format)?,
            None => self.special_element(special::PROCINFO, &"strftime".into()),
        };
        let seconds = arguments
            .get(1)
            .map_or_else(|| Ok(time::now()), |seconds| self.number(seconds))?;
        let text = time::format(&format, seconds, self.zone(arguments.get(2))?);
        Ok(Value::string(
            text.map_err(|error| self.fatal(format_args!("strftime: {error}")))?
                .as_bytes(),
        ))
    }

    #[inline(never)]
    fn close(&mut self, arguments: &[Expr]) -> Outcome<i32> {
        let name = self.text(&arguments[0])?;
        let closed = match arguments
            .get(1)
            .map(|end| self.text(end))
            .transpose()?
            .as_deref()
        {
            None => self.streams.close(&name),
            Some(end @ (b"to" | b"from")) => self.streams.close_end(&name, end == b"to"),
            Some(_) => return Err(self.fatal("close: second argument must be `to' or `from'")),
        };
        let status = closed.map_err(|error| {
            self.failed(format_args!("close of `{}' failed", text(&name)), &error)
        })?;
        Ok(status.unwrap_or_else(|| {
            self.slots[special::ERRNO] =
                Value::string(b"close of redirection that was never opened");
            -1
        }))
    }

    #[inline(never)]
    fn flush(&mut self, name: Option<&Expr>) -> Outcome<i32> {
        let name = name
            .map(|name| self.text(name))
            .transpose()?
            .unwrap_or_default();
        let flushed = if name.is_empty() {
            self.streams.flush_all().map(|()| true)
        } else {
            self.streams.flush(&name)
        };
        if flushed.map_err(|error| self.failed("fflush failed", &error))? {
            return Ok(0);
        }
        self.warn(format_args!(
            "fflush: `{}' is not an open file, pipe or co-process",
            text(&name)
        ));
        Ok(-1)
    }

    #[inline(never)]
    fn system(&mut self, script: &Expr) -> Outcome<i32> {
        let (script, environment) = (self.text(script)?, self.environment());
        self.streams
            .system(&script, &environment)
            .map_err(|error| self.failed("system failed", &error))
    }
}
