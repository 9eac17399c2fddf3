"""Prints Rust code that uses every public item of urox's crates with the signature that it has now.

usage: freeze_api.py FOLDER > tests/surface/items.rs, where FOLDER holds rustdoc's JSON (format 57). See README.md.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any

ROOTS = {"urox_common": "raw", "urox_cpu": "urox_cpu", "urox_cuda": "urox_cuda", "urox_hip": "urox_hip", "urox": "urox"}
# Rustdoc gives the module that defines an outside type, which may be private.
OUTSIDE = {"bytemuck": "urox", "libloading": "raw::driver::library", "cudarc": "cudarc::driver"}
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin", "TrivialClone"}


class Unnameable(Exception):
    """A signature has a type that a user cannot write."""


def kind_of(tagged: Json) -> tuple[str, Json]:
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


def is_hidden(item: Json) -> bool:
    return "doc(hidden)" in json.dumps(item["attrs"])


class Crate:
    """Renders one crate. `names` maps each definition, of any crate, to a public path."""

    def __init__(self, document: Json, names: dict[str, str]) -> None:
        self.document, self.names = document, names
        # What `Self` and an elided lifetime stand for in the signature at hand.
        self.own, self.elided = "Self", ""

    def item(self, key: int) -> Json:
        return self.document["index"].get(str(key))

    def items(self, keys: list[int]) -> list[Json]:
        return [item for item in map(self.item, keys) if item and not is_hidden(item)]

    def definition(self, key: int) -> str:
        return "::".join(self.document["paths"].get(str(key), {"path": []})["path"])

    def walk(self, module: Json, path: str) -> Iterator[tuple[str, Json]]:
        """Each public path below a module, with its item if that is this crate's."""
        for item in self.items(module["inner"]["module"]["items"]):
            name, use = item["name"], item["inner"].get("use")
            if use and use["is_glob"]:
                yield from self.walk(self.item(use["id"]), path)
                continue
            if use:
                name, item = use["name"], self.item(use["id"])
            yield f"{path}::{name}", item
            if item and "module" in item["inner"]:
                yield from self.walk(item, f"{path}::{name}")

    def path(self, path: Json) -> str:
        defined = self.definition(path["id"])
        crate, *modules = defined.split("::")
        if defined in self.names:
            name = self.names[defined]
        elif crate in ("core", "alloc", "std"):
            depth = 2 if modules[0] == "os" else 1
            name = "::".join(["std", *modules[:depth], modules[-1]])
        elif crate in OUTSIDE:
            name = f"{OUTSIDE[crate]}::{modules[-1]}"
        else:
            raise Unnameable(defined)
        kind, given = kind_of(path["args"] or "none")
        if kind == "parenthesized":
            return f"{name}({', '.join(map(self.type, given['inputs']))}){self.result(given)}"
        if kind == "angle_bracketed":
            fixed = [f"{it['name']} = {self.type(it['binding']['equality'])}" for it in given["constraints"]]
            return name + angled([*map(self.type, given["args"]), *fixed])
        return name

    def result(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def type(self, tagged: Json) -> str:
        match kind_of(tagged):
            case "type", inner:
                return self.type(inner)
            case "resolved_path", path:
                return self.path(path)
            case ("generic", "Self"):
                return self.own
            case ("lifetime", "'_"):
                return self.elided or "'_"
            case ("generic" | "primitive" | "lifetime", name):
                return str(name)
            case "const", value:
                return str(value["expr"])
            case "tuple", parts:
                return f"({', '.join(map(self.type, parts))}{',' * (len(parts) == 1)})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "raw_pointer", to:
                return f"*{'mut' if to['is_mutable'] else 'const'} {self.type(to['type'])}"
            case "borrowed_ref", to:
                lifetime, target = to["lifetime"] or self.elided, self.type(to["type"])
                target = f"({target})" if target.startswith(("dyn", "impl")) and " + " in target else target
                return f"&{lifetime}{' ' * bool(lifetime)}{'mut ' * to['is_mutable']}{target}"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", of:
                traits = [self.path(it["trait"]) for it in of["traits"]]
                return "dyn " + " + ".join(traits + [of["lifetime"]] * bool(of["lifetime"]))
            case "function_pointer", pointer:
                inputs = ", ".join(self.type(it) for _, it in pointer["sig"]["inputs"])
                abi = "" if pointer["header"]["abi"] == "Rust" else 'extern "C" '
                return f"{'unsafe ' * pointer['header']['is_unsafe']}{abi}fn({inputs}){self.result(pointer['sig'])}"
            case "qualified_path", of:
                return f"<{self.type(of['self_type'])} as {self.path(of['trait'])}>::{of['name']}"
        raise Unnameable(tagged)

    def bounds(self, bounds: list[Json]) -> str:
        def bound(kind: str, it: Json) -> str:
            if kind == "trait_bound":
                return ("?" if it["modifier"] == "maybe" else "") + self.path(it["trait"])
            return str(it) if kind == "outlives" else f"use<{', '.join(kind_of(name)[1] for name in it)}>"

        return " + ".join(bound(*kind_of(it)) for it in bounds)

    def generics(self, *scopes: Json) -> tuple[list[str], str]:
        """The parameters, lifetimes first, and the `where` clause."""
        parameters, clauses = [], []
        for scope in scopes:
            for parameter in scope["params"]:
                kind, it = kind_of(parameter["kind"])
                if kind == "const":
                    parameters.append(f"const {parameter['name']}: {self.type(it['type'])}")
                elif not it.get("is_synthetic"):
                    bounds = self.bounds(it["bounds"]) if kind == "type" else " + ".join(it["outlives"])
                    parameters.append(parameter["name"] + f": {bounds}" * bool(bounds))
            for it in (it["bound_predicate"] for it in scope["where_predicates"]):
                clauses.append(f"{self.type(it['type'])}: {self.bounds(it['bounds'])}")
        return sorted(parameters, key=lambda it: it[0] != "'"), f" where {', '.join(clauses)}" * bool(clauses)

    def with_parameters(self, path: str, generics: Json) -> str:
        return path + angled([it["name"] for it in generics["params"]])

    def call(self, path: str, function: Json, *outer: Json) -> str:
        """A function with the same signature, which calls it."""
        signature, header = function["sig"], function["header"]
        parameters, where = self.generics(*outer, function["generics"])
        names = ["this" if name == "self" else name for name, _ in signature["inputs"]]
        types = [self.type(it) for _, it in signature["inputs"]]
        if names[:1] == ["this"] and types[0][0] == "&" and types[0][1] != "'":
            types[0], self.elided = f"&'s {types[0][1:]}", "'s"
            parameters.insert(0, "'s")
        result, self.elided = self.result(signature), ""
        named = [it["name"] for it in function["generics"]["params"] if not it["name"].startswith(("'", "impl "))]
        if "'_" in result and not any("&" in it or "'" in it for it in types):
            result = result.replace("'_", "'static")
        inputs = ", ".join(f"{name}: {it}" for name, it in zip(names, types, strict=True))
        body = f"{path}{'::' * bool(named)}{angled(named)}({', '.join(names)})"
        qualifiers = "const " * header["is_const"] + "unsafe " * header["is_unsafe"]
        return f"{qualifiers}fn f{angled(parameters)}({inputs}){result}{where} {{ {body} }}"

    def value(self, path: str, item: Json, *outer: Json) -> str:
        kind, it = kind_of(item["inner"])
        if kind == "function":
            return self.call(path, it, *outer)
        parameters, where = self.generics(*outer)
        self.elided = "'static"
        result, self.elided = self.type(it["type"]), ""
        return f"fn f{angled(parameters)}() -> {result}{where} {{ {path} }}"

    def pattern(self, path: str, item: Json) -> str:
        """An arm that names each field of a struct or variant with its type, and all of them if users can."""
        shape, it = kind_of(kind_of(item["inner"])[1]["kind"])
        keys = [] if it is None else it if shape == "tuple" else it["fields"]
        fields = self.items(keys)
        is_open = len(fields) < len(keys) or "non_exhaustive" in item["attrs"]
        is_open |= isinstance(it, dict) and it["has_stripped_fields"]
        names = [f"{field['name']}: _{index}" for index, field in enumerate(fields)] + [".."] * is_open
        types = [f"let _: &{self.type(it['inner']['struct_field'])} = _{index}; " for index, it in enumerate(fields)]
        return f"{path} {{ {', '.join(names)} }} => {{ {''.join(types)}}}"

    def data(self, path: str, item: Json) -> Iterator[str]:
        kind, it = kind_of(item["inner"])
        if kind == "enum":
            arms = [self.pattern(f"{path}::{variant['name']}", variant) for variant in self.items(it["variants"])]
            arms += ["_ => {}"] * ("non_exhaustive" in item["attrs"])
        else:
            arms = [self.pattern(path, item)]
        parameters, where = self.generics(it["generics"])
        this = self.with_parameters(path, it["generics"])
        body = f"match it {{ {' '.join(arms)} }}" if arms else "match *it {}"
        yield f"fn f{angled(parameters)}(it: &{this}){where} {{ {body} }}"
        yield from self.implementations(it["impls"], it["generics"])

    def implementations(self, keys: list[int], of_type: Json = None) -> Iterator[str]:
        traits: dict[tuple[str, str, str], list[str]] = {}
        for it in (item["inner"]["impl"] for item in self.items(keys)):
            if it["blanket_impl"] or it["is_negative"] or (it["trait"] or {}).get("path") in UNSTABLE_TRAITS:
                continue
            try:
                self.own = self.type(it["for"])
                if it["is_synthetic"]:
                    # Rustdoc leaves the type's own bounds out of an auto trait's implementation.
                    it["generics"]["params"] = of_type["params"]
                parameters, where = self.generics(it["generics"])
                if it["trait"]:
                    traits.setdefault((angled(parameters), where, self.own), []).append(self.path(it["trait"]))
                    continue
            except Unnameable:
                continue
            for member in self.items(it["items"]):
                path = f"<{self.own}>::{member['name']}"
                try:
                    yield self.value(path, member, it["generics"])
                except Unnameable:
                    self.elided = ""
                    yield f"fn f{angled(parameters)}(){where} {{ let _ = {path}; }}"
        for (given, where, own), names in traits.items():
            yield f"fn f{given}(it: {own}) -> impl {' + '.join(names)}{where} {{ it }}"

    def trait(self, path: str, it: Json) -> Iterator[str]:
        """`Least` implements what the trait requires, and `Most` all that it has."""
        members = [self.item(key) for key in it["items"]]
        required = [member for member in members if not is_provided(member)]
        self.own = "Self"
        head = f"impl{angled(self.generics(it['generics'])[0])} {self.with_parameters(path, it['generics'])}"
        # A hidden method seals a trait, and neither stand-in points to anything.
        if not any(map(is_hidden, required)) and "Deref" not in self.bounds(it["bounds"]):
            for own, chosen in ("Least", required), ("Most", self.items(it["items"])):
                body = " ".join(map(self.member, chosen))
                yield f"{'unsafe ' * it['is_unsafe']}{head} for {own} {{ {body} }}"
        if it["is_dyn_compatible"] and not it["generics"]["params"]:
            yield f"fn f(_: &dyn {path}) {{}}"
        yield from self.implementations(it["implementations"])

    def member(self, member: Json) -> str:
        kind, it = kind_of(member["inner"])
        if kind == "assoc_type":
            return f"type {member['name']} = Self;"
        if kind == "assoc_const":
            return f"const {member['name']}: {self.type(it['type'])} = unimplemented!();"
        parameters, where = self.generics(it["generics"])
        inputs = ", ".join(f"{name}: {self.type(of)}" for name, of in it["sig"]["inputs"])
        head = f"{'unsafe ' * it['header']['is_unsafe']}fn {member['name']}{angled(parameters)}"
        return f"{head}({inputs}){self.result(it['sig'])}{where} {{ unimplemented!() }}"

    def uses(self, path: str, item: Json) -> Iterator[str]:
        kind, it = kind_of(item["inner"])
        if kind in ("struct", "enum"):
            yield from self.data(path, item)
        elif kind == "trait":
            yield from self.trait(path, it)
        elif kind in ("function", "constant"):
            yield self.value(path, item)
        elif kind == "type_alias":
            alias, parameters = self.with_parameters(path, it["generics"]), self.generics(it["generics"])[0]
            yield f"fn f{angled(parameters)}(it: {alias}) -> {self.type(it['type'])} {{ it }}"


def is_provided(member: Json) -> bool:
    kind, it = kind_of(member["inner"])
    return bool(it[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]])


def main(folder: Path) -> None:
    print("// Written by freeze_api.py. Never edit it: it stands for programs that we cannot change.")
    names: dict[str, str] = {}
    lines: list[str] = []
    for name, root in ROOTS.items():
        crate = Crate(json.loads((folder / f"{name}.json").read_text()), names)
        found = sorted(crate.walk(crate.item(crate.document["root"]), root), key=lambda it: it[0])
        for path, item in found:
            if item and "macro" not in item["inner"]:
                names.setdefault(crate.definition(item["id"]), path)
        for path, item in found:
            lines += [f"use {path} as _;", *(crate.uses(path, item) if item else [])]
    for number, line in enumerate(dict.fromkeys(lines)):
        print(line.replace("fn f", f"fn f{number}", 1) if " for " not in line.split("{")[0] else line)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
