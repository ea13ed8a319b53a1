"""Random expressions and templates, most of them nearly right."""

WORDS = ["", "a", "b", "ab", "a,b", "<x>", "k <x> <y>", ",", "0", "1", "-1", "md5", "é", "a b/c", "[1]", "value", "x"]
SCALARS = [*WORDS, None, True, False, 0, 1, 2, -1, 1.5, 80]
EXPRESSIONS = [
    "$.data",
    "$.data.len()",
    "$.data.select($)",
    "$.data + 1",
    "$.data.keys()",
    "1 +",
    "$.data.toSet().len()",
]
PARAMETERS = {
    "text": {"type": "string", "default": "a,b"},
    "number": {"type": "number", "default": 1},
    "flag": {"type": "boolean", "default": True},
    "names": {"type": "comma_delimited_list", "default": "a,b,ab"},
    "table": {"type": "json", "default": {"a": ["x", {"b": None}], "<x>": "1", "b": "a"}},
}
CONDITIONS = {"hot": True, "cold": {"not": {"get_param": "flag"}}}


class Generator:
    """`leaves` are further expressions to draw from, by the kind of their value: text, list or map."""

    def __init__(self, random, leaves=None, mistakes=0.08):
        self.random = random
        self.leaves = leaves or {}
        self.mistakes = mistakes

    def any(self, depth):
        return self.random.choice([self.scalar, self.text, self.list, self.map])(depth)

    def scalar(self, depth):
        return self.random.choice(SCALARS)

    def _some(self, make, depth, most=3):
        return [make(depth) for _ in range(self.random.randint(0, most))]

    def _one_of(self, kind, depth, plain, calls):
        choice = self.random.choice
        if self.random.random() < self.mistakes:
            return self.any(depth - 1) if depth > 0 else self.scalar(0)
        if kind in self.leaves and self.random.random() < 0.25:
            return choice(self.leaves[kind])
        if depth <= 0 or self.random.random() < 0.3:
            return plain(depth - 1)
        if self.random.random() < 0.1:
            branches = [getattr(self, kind)(depth - 1) for _ in range(choice([1, 2, 2]))]
            return {"if": [self.condition(depth - 1), *branches]}
        name, arguments = choice(calls)(depth - 1)
        return {name: self.any(depth - 1) if self.random.random() < self.mistakes / 2 else arguments}

    def condition(self, depth):
        choice = self.random.choice
        values = [*SCALARS[:4], {"get_param": "text"}, *self.leaves.get("comparable", ())]
        if depth <= 0 or self.random.random() < 0.4:
            return choice([True, False, "hot", "cold", {"equals": [choice(values), choice(values)]}])
        name = choice(["and", "or", "not"])
        return {name: self.condition(depth - 1) if name == "not" else [self.condition(depth - 1) for _ in "12"]}

    def text(self, depth):
        choice = self.random.choice
        replacing = choice(["str_replace"] * 4 + ["str_replace_strict", "str_replace_vstrict"])
        url = {"scheme": self.text, "host": self.text, "path": self.text, "username": self.text, "query": self.map}
        calls = [
            lambda d: ("list_join", [self.text(d), self.list(d), *self._some(self.list, d, 1)]),
            lambda d: (replacing, {"template": self.text(d), "params": self.map(d)}),
            lambda d: ("str_split", [self.text(d), self.text(d), choice([0, 1, "0", -1])]),
            lambda d: ("digest", ["sha1", self.text(d)]),
            lambda d: ("make_url", {key: make(d) for key, make in url.items() if self.random.random() < 0.4}),
            lambda d: ("get_param", [choice(list(PARAMETERS)), *self._some(self.scalar, d, 2)]),
            lambda d: ("Fn::Select", [self.scalar(d), choice([self.list, self.map])(d)]),
            lambda d: ("Fn::Replace", [self.map(d), self.text(d)]),
            lambda d: ("Fn::Join", [self.text(d), self.list(d)]),
            lambda d: ("contains", [self.text(d), choice([self.list, self.text])(d)]),
        ]
        return self._one_of("text", depth, lambda d: choice([*WORDS, {"get_param": "text"}]), calls)

    def list(self, depth):
        choice = self.random.choice

        def loops(d):
            return {key: self.list(d) for key in self.random.sample(["<x>", "<y>", "a"], choice([1, 1, 2]))}

        calls = [
            lambda d: ("str_split", [self.text(d), self.text(d)]),
            lambda d: ("Fn::Split", [choice(WORDS), self.text(d)]),
            lambda d: (choice(["list_concat", "list_concat_unique"]), self._some(self.list, d)),
            lambda d: ("filter", [self.list(d), self.list(d)]),
            lambda d: (
                "repeat",
                {"for_each": loops(d), "template": self.any(d), "permutations": choice([True, False])},
            ),
            lambda d: ("yaql", {"expression": choice(EXPRESSIONS), "data": self.list(d)}),
            lambda d: ("get_param", "names"),
        ]
        return self._one_of("list", depth, lambda d: self._some(self.text, d), calls)

    def map(self, depth):
        calls = [
            lambda d: ("map_merge", self._some(self.map, d)),
            lambda d: ("map_replace", [self.map(d), {self.random.choice(["keys", "values"]): self.map(d)}]),
            lambda d: ("get_param", "table"),
        ]

        def plain(d):
            keys = self.random.sample(["a", "b", "ab", "<x>", "x"], self.random.randint(0, 3))
            return {key: (self.any if d > 0 else self.text)(d) for key in keys}

        return self._one_of("map", depth, plain, calls)
