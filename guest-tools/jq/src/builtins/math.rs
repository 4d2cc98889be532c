//! C's mathematical functions.

use super::Native;
use crate::value::{Outcome, Value};

fn number(value: &Value) -> Outcome<f64> {
    value
        .as_number()
        .map_or_else(|| value.refuse("number required"), Ok)
}

macro_rules! of_input {
    ($($name:literal => $function:expr,)*) => {
        functions! { $($name => |input| number(&input).map($function).map(Value::from),)* }
    };
}

macro_rules! of_two_arguments {
    ($($name:literal => $function:expr,)*) => {
        functions! { $($name => |_, one, other| of_two(&one, &other, $function),)* }
    };
}

fn of_two(one: &Value, other: &Value, function: fn(f64, f64) -> f64) -> Outcome {
    Ok(function(number(one)?, number(other)?).into())
}

fn pair(one: f64, other: impl Into<f64>) -> Vec<Value> {
    vec![one.into(), other.into().into()]
}

pub fn natives() -> Vec<Native> {
    let unary = of_input! {
        "floor" => f64::floor, "ceil" => f64::ceil, "round" => f64::round, "trunc" => f64::trunc,
        "rint" => f64::round_ties_even, "nearbyint" => f64::round_ties_even, "fabs" => f64::abs,
        "sqrt" => f64::sqrt, "cbrt" => f64::cbrt,
        "exp" => f64::exp, "exp2" => f64::exp2, "exp10" => libm::exp10, "pow10" => libm::exp10, "expm1" => f64::exp_m1,
        "log" => f64::ln, "log2" => f64::log2, "log10" => f64::log10, "log1p" => f64::ln_1p,
        "sin" => f64::sin, "cos" => f64::cos, "tan" => f64::tan,
        "asin" => f64::asin, "acos" => f64::acos, "atan" => f64::atan,
        "sinh" => f64::sinh, "cosh" => f64::cosh, "tanh" => f64::tanh,
        "asinh" => libm::asinh, "acosh" => libm::acosh, "atanh" => libm::atanh,
        "gamma" => libm::lgamma, "lgamma" => libm::lgamma, "tgamma" => libm::tgamma,
        "erf" => libm::erf, "erfc" => libm::erfc,
        "j0" => libm::j0, "j1" => libm::j1, "y0" => libm::y0, "y1" => libm::y1,
        "logb" => |number| if number.is_normal() { libm::ilogb(number).into() } else { number.abs().log2().floor() },
        "significand" => |number| libm::frexp(number).0 * 2.0,
        "frexp" => |number| pair(libm::frexp(number).0, libm::frexp(number).1),
        "modf" => |number| pair(libm::modf(number).0, libm::modf(number).1),
        "lgamma_r" => |number| pair(libm::lgamma_r(number).0, libm::lgamma_r(number).1),
    };
    let binary = of_two_arguments! {
        "pow" => f64::powf, "atan2" => f64::atan2, "hypot" => f64::hypot, "copysign" => f64::copysign,
        "fmin" => f64::min, "fmax" => f64::max, "fdim" => libm::fdim, "fmod" => libm::fmod,
        "drem" => libm::remainder, "remainder" => libm::remainder,
        "nextafter" => libm::nextafter, "nexttoward" => libm::nextafter,
        "ldexp" => scale, "scalb" => scale, "scalbln" => scale,
        "jn" => |order, number| libm::jn(order as i32, number),
        "yn" => |order, number| libm::yn(order as i32, number),
    };
    let others = functions! {
        "infinite" => |_| Ok(f64::INFINITY.into()),
        "nan" => |_| Ok(f64::NAN.into()),
        "isinfinite" => |input| Ok(input.as_number().is_some_and(f64::is_infinite).into()),
        "isnan" => |input| Ok(input.as_number().is_some_and(f64::is_nan).into()),
        "isnormal" => |input| Ok(input.as_number().is_some_and(f64::is_normal).into()),
        "fma" => |_, one, other, added| Ok(number(&one)?.mul_add(number(&other)?, number(&added)?).into()),
    };
    unary.into_iter().chain(binary).chain(others).collect()
}

fn scale(number: f64, exponent: f64) -> f64 {
    libm::scalbn(number, exponent as i32)
}
