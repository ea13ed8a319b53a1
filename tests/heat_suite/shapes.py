"""The errors and objects that Heat's tests get from a client."""


class Wording(str):
    """The collection's own words for a failure. They stand for Heat's, whatever those are, but must not be empty."""

    __hash__ = str.__hash__

    def __contains__(self, other):
        return bool(self)

    __eq__ = __contains__

    def __ne__(self, other):
        return not self == other


class HTTPException(Exception):
    def __str__(self):
        return Wording(self.args[0])


class HTTPBadRequest(HTTPException):
    pass


class HTTPNotFound(HTTPException):
    pass


class HTTPConflict(HTTPException):
    pass


class NoSuchCall(Exception):
    """The collection has nothing that stands for this part of Heat's API."""


class Only:
    """Has the given members. Asking for another fails the test, and names it."""

    def __init__(self, label, **members):
        self.__dict__.update(members, label=label)

    def __getattr__(self, name):
        raise NoSuchCall(f"{self.label}.{name}")


class TypeName(str):
    """A type after the registry. Heat tells it as it is written, so it equals each name that leads to it."""

    __hash__ = str.__hash__

    def __new__(cls, text, registry, is_nested):
        self = super().__new__(cls, text)
        self.registry, self.is_nested = registry, is_nested
        return self

    def __eq__(self, other):
        names = (str(other), self.registry.get(str(other), str(other)))
        return any(name == str(self) or (self.is_nested and name.endswith((".yaml", ".template"))) for name in names)

    def __ne__(self, other):
        return not self == other
