//! The items of an array. A program can nest values to any depth, so they are dropped in a loop.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use crate::value::Value;

#[derive(Clone, Default, PartialEq)]
pub struct Items(pub Vec<Value>);

impl Deref for Items {
    type Target = Vec<Value>;

    fn deref(&self) -> &Vec<Value> {
        &self.0
    }
}

impl DerefMut for Items {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        &mut self.0
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        while let Some(item) = self.pop() {
            match item {
                Value::Array(items) => {
                    if let Some(mut items) = Rc::into_inner(items) {
                        self.append(&mut items);
                    }
                }
                Value::Object(object) => {
                    if let Some(mut object) = Rc::into_inner(object) {
                        self.extend(object.take_containers());
                    }
                }
                _ => {}
            }
        }
    }
}
