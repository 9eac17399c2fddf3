//! Makes random kernels whose result is defined: every variable has a value, every pointer a live
//! target, and work-items meet only through local memory between two barriers.

const HELPERS: &str = "constexpr int A = 2, B = 3; enum { C = 5 }; __device__ int D = 7;
    typedef int Int; using Two = int[2]; struct Vec { int x[2]; }; struct Nested { int2 in; };
    template <class T> __device__ T *address(T &v) { return &v; }
    __device__ int *launder(const int &v) { return (int *)&v; }
    __device__ int twice(int v) { return 2 * v; }
    struct Box { int *p; __device__ void hold(int &v) { p = &v; } };
    #define ADDRESS(v) (&(v))\n";
const OPERATORS: &str = "struct Taker { __device__ int *operator-(int &v) { return &v; } };
    struct Ref { int &r; }; struct Made { int *p; __device__ Made(int &v) : p(&v) {} }; typedef int &Alias;";

/// Ways to declare `@` with the value `#`, each with how its `int` is then named.
const VARIABLES: &[(&str, &str)] = &[
    ("int @ = #;", "@"),
    ("int @ = #;", "@"),
    ("int @ = #;", "@"),
    ("Int @ = #;", "@"),
    ("int @; @ = #;", "@"),
    ("int @[2] = {1, #};", "@[1]"),
    ("Two @ = {#, 1};", "(*@)"),
    ("Vec @ = {{#, 1}};", "@.x[0]"),
    ("int2 @ = make_int2(#, 1);", "@.x"),
    ("Nested @ = {{1, #}};", "@.in.y"),
];
/// Ways to point the new `@` at the variable `#`.
const POINTERS: &[&str] = &[
    "int *@ = &#;",
    "int *@ = &(#);",
    "int *@ = bitand #;",
    "int *@ = ADDRESS(#);",
    "int *@ = address(#);",
    "int *@ = address<int>(#);",
    "int *@ = launder((#));",
    "int *@ = (int *)&#;",
    "int *@ = &(n ? # : #);",
    "int *@ = &(twice(1), #);",
    "int *@ = &(# += 1);",
    "int *@ = __builtin_addressof(#);",
    "int *@; { int &r = #; @ = &r; }",
    "int *@; { Box box; box.hold(#); @ = box.p; }",
    "int *@; { [&] { @ = &#; }(); }",
];
const POINTERS_BY_OPERATORS: &[&str] = &[
    "int *@ = Taker{} - #;",
    "int *@ = &Ref{#}.r;",
    "int *@; { Made made = #; @ = made.p; }",
    "int *@; { Alias r = #; @ = &r; }",
];
/// Ways to change the variable `@`, some by the value `#`.
const CHANGES: &[&str] =
    &["@ += #;", "@++;", "--(@);", "bump(@);", "(@) ^= #;", "*(int *)&@ += #;", "if (me() & 1) @ = #;"];

#[derive(Clone)]
struct Variable {
    name: String,
    /// An expression for its `int`.
    place: String,
    may_change: bool,
}

struct Generator {
    random: fastrand::Rng,
    has_operators: bool,
    /// From the outermost to the innermost.
    visible: Vec<Variable>,
    names: usize,
}

/// The helpers that the bodies need, and the bodies.
pub fn kernels(seed: u64, has_operators: bool, count: usize) -> (String, Vec<String>) {
    let mut generator =
        Generator { random: fastrand::Rng::with_seed(seed), has_operators, visible: Vec::new(), names: 0 };
    let bodies = (0..count).map(|_| generator.body()).collect();
    ([HELPERS, if has_operators { OPERATORS } else { "" }].concat(), bodies)
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn body(&mut self) -> String {
        let constant = |name: &str| Variable { name: name.into(), place: name.into(), may_change: false };
        self.visible = ["A", "B", "C", "D"].map(constant).into();
        self.visible.push(Variable { may_change: self.random.usize(..6) == 0, ..constant("n") });
        self.block(0)
    }

    /// A block that has a barrier, and ends by using some of what it sees.
    fn block(&mut self, depth: usize) -> String {
        let outer = self.visible.len();
        let mut statements: Vec<_> = (0..self.random.usize(2..6)).map(|_| self.statement(outer, depth)).collect();
        statements.push("SYNC;".into());
        statements.extend((0..self.random.usize(..4)).map(|_| self.statement(outer, depth)));
        if depth == 0 && self.random.bool() {
            statements.push(format!("if ({} % 3 == 0) return;", self.value(1)));
        }
        for index in outer..self.visible.len() {
            if self.random.usize(..4) > 0 {
                statements.push(format!("OUT = OUT * 31 + {};", self.visible[index].place));
            }
        }
        self.visible.truncate(outer);
        statements.join(" ")
    }

    /// `outer` is how many of the visible variables are of outer blocks.
    fn statement(&mut self, outer: usize, depth: usize) -> String {
        let value = self.value(2);
        let changeable: Vec<_> = self.in_sight().into_iter().filter(|variable| variable.may_change).collect();
        let target = (!changeable.is_empty()).then(|| self.pick(&changeable).place);
        match (self.random.usize(..14), target) {
            (0, Some(target)) => self.point_at(&target, outer),
            // A variable that lives on only through a pointer.
            (1 | 2, _) => {
                let (form, place) = self.pick(VARIABLES);
                self.names += 1;
                let (name, value) = (format!("v{}_", self.names), self.pick(&["me() + 1", "(int)threadIdx.x + 1"]));
                form.replace('@', &name).replace('#', value) + &self.point_at(&place.replace('@', &name), outer)
            }
            // A value that follows from a constant, which a later variable may hide.
            (11, _) => {
                let name = self.pick(&["A", "B"]);
                let place = self.in_sight().into_iter().find(|variable| variable.name == name).unwrap().place;
                let value = format!("(int)threadIdx.x * {place}");
                self.declare(("int @ = #;", "@"), &value, false, outer)
            }
            (3..=4, Some(target)) => self.pick(CHANGES).replace('@', &target).replace('#', &value),
            (5, _) => format!(
                "{{ int own = {value}; SYNC; if (threadIdx.y) s[me()] = own; SYNC; OUT += s[7 - me()]; SYNC; }}"
            ),
            (6, _) => "SYNC;".into(),
            (7, _) if depth < 2 => {
                let (counter, bound) =
                    (self.name(self.visible.len(), "n"), self.pick(&["2", "blockIdx.x + 1", "WIDTH / HALF"]));
                self.visible.push(Variable { name: counter.clone(), place: counter.clone(), may_change: false });
                // Only an inner block may declare the counter's name again.
                let body = format!("{{ {} }}", self.block(depth + 1));
                self.visible.pop();
                format!("for (int {counter} = 0; {counter} < {bound}; {counter}++) {{ {body} }}")
            }
            (8, _) if depth < 2 => format!("if (blockIdx.x & 1) {{ {} }} else OUT += {value};", self.block(depth + 1)),
            (9 | 10, _) => {
                let form = self.pick(&["const int @ = #;", "int @ = #;", "const Int @ = #;"]);
                self.declare((form, "@"), &value, false, outer)
            }
            _ => {
                let form = self.pick(VARIABLES);
                self.declare(form, &value, true, outer)
            }
        }
    }

    fn point_at(&mut self, target: &str, outer: usize) -> String {
        let by_operator = self.has_operators && self.random.bool();
        let form = self.pick(if by_operator { POINTERS_BY_OPERATORS } else { POINTERS });
        self.declare((form, "(*@)"), target, true, outer)
    }

    fn declare(&mut self, (form, place): (&str, &str), value: &str, may_change: bool, outer: usize) -> String {
        let name = self.name(outer, value);
        self.visible.push(Variable { place: place.replace('@', &name), name: name.clone(), may_change });
        form.replace('@', &name).replace('#', value)
    }

    /// A new name, or now and then one that hides an outer name which `value` does not use.
    fn name(&mut self, outer: usize, value: &str) -> String {
        let hidden = self.visible[self.random.usize(..outer)].name.clone();
        let is_free = self.visible[outer..].iter().all(|variable| variable.name != hidden);
        if self.random.usize(..12) == 0 && is_free && hidden != "n" && !value.contains(&hidden) {
            return hidden;
        }
        self.names += 1;
        format!("v{}_", self.names)
    }

    /// The variables that no later one hides.
    fn in_sight(&self) -> Vec<Variable> {
        let is_last =
            |index: &usize| self.visible[index + 1..].iter().all(|later| later.name != self.visible[*index].name);
        (0..self.visible.len()).filter(is_last).map(|index| self.visible[index].clone()).collect()
    }

    fn value(&mut self, depth: usize) -> String {
        match self.random.usize(..if depth == 0 { 6 } else { 11 }) {
            0 => self.random.usize(1..9).to_string(),
            1 | 2 => self.pick(&["(int)threadIdx.x", "(int)threadIdx.x", "(int)blockIdx.x", "me()"]).into(),
            3..=5 => self.pick(&self.in_sight()).place,
            6 => format!("({}({}))", self.pick(&["twice", "-", "int"]), self.value(depth - 1)),
            _ => format!(
                "({} {} {})",
                self.value(depth - 1),
                self.pick(&["+", "-", "*", "^", "&"]),
                self.value(depth - 1)
            ),
        }
    }
}
