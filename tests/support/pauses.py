"""Goes through a run's pauses, as the roles do."""

from tests.support.hot import group, hot, param, server

RELEASE = {"release": {"type": "string", "default": "one"}}
TWO = {"parameters": {"release": "two"}}


def released(name, **properties):
    return server(name, user_data=param("release"), **properties)


def workers(count, **more):
    return hot(parameters=RELEASE, workers=group(count, released("n%index%")), **more)


def names(servers):
    return [each["name"] for each in servers]


def ids(project):
    """Of the running servers, by name."""
    return {each["name"]: each["id"] for each in project.all_servers() if each["status"] == "ACTIVE"}


class Roll:
    """Yields each pause of a task, and passes it when the loop goes on."""

    def __init__(self, stack, module="stack", pause=("batches",), **options):
        self.stack, self.module, self.options = stack, module, options | {"pause": list(pause)}
        self.results = []

    def call(self, **more):
        self.results.append(self.stack.call(self.module, **self.options, **more))
        return self.results[-1]

    def __iter__(self):
        result = self.call().succeeded()
        announced, seen = result.returned["pauses"], 0
        while paused := result.returned["paused"]:
            seen += 1
            yield paused
            result = self.call(resume=paused["token"]).succeeded()
        assert seen == announced

    def story(self):
        """The names of the servers that are done and that are next, at each pause."""
        return [(names(paused["done"]), names(paused["next"])) for paused in self]

    def until(self, batch):
        return next(paused for paused in self if paused["batch"] == batch)
