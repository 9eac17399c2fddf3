//! Tests the translator by compiling its output, and by running that on the best device there is.
#![allow(unsafe_code)]

mod damage;
mod differential;
mod features;
mod gpu_compilers;
mod library;
mod modules;
mod support;
