"""Scripts for a model that knows no port, and repeats one only if it has read it."""

from support import world
from support.provider import completion, text_of


def reader(request):
    port = world.port(world.asked({"messages": [m for m in request["messages"] if m["role"] == "user"][:1]}))
    return f"It uses {port if port in text_of(request) else 'some port'}."


def caller(*calls, when=lambda number: True):
    """Makes the calls one turn after another, where it has tools. `{n}` in an argument is the service's number."""

    def script(request):
        number = world.asked({"messages": [m for m in request["messages"] if m["role"] == "user"][:1]})
        done = sum(message["role"] == "tool" for message in request["messages"])
        if not request.get("tools") or done >= len(calls) or not when(number):
            return reader(request)
        name, arguments = calls[done]
        filled = {key: value.format(n=number) if isinstance(value, str) else value for key, value in arguments.items()}
        return completion(calls=[(name, filled)], model=request["model"])

    return script


def told(provider):
    """The tool results in the longest conversation."""
    longest = max(provider.requests, key=lambda request: len(request["messages"]))
    return [message["content"] for message in longest["messages"] if message["role"] == "tool"]
