"""A small world with a planted effect: the model knows some ports, and more of them when it sees the skill."""

import json
import re

from support.provider import text_of

MARK = "kiwi-port-table"


def port(number):
    return f"PORT-{7000 + number}"


def write(dokimi, questions=20):
    """Write questions.json and the skill kiwi/, and return the overrides that compare it with the baseline."""
    rows = [
        {
            "id": f"q{n}",
            "question": f"Which port does service {n} use?",
            "expected_answer": port(n),
            "checks": {"must_include": [port(n)]},
        }
        for n in range(questions)
    ]
    dokimi.write("questions.json", {"questions": rows})
    dokimi.write("kiwi/SKILL.md", f"---\nname: kiwi\ndescription: Use for service ports.\n---\n\nSee the {MARK}.\n")
    return ["suite.path=questions.json", "+arms.skill=skill:kiwi"]


def asked(request):
    return int(re.findall(r"service (\d+) use", text_of(request))[-1])


def instance(schema, good, root=None):
    """The best or the worst instance of a JSON schema."""
    root = root or schema
    if "$ref" in schema:
        return instance(root["$defs"][schema["$ref"].rpartition("/")[2]], good, root)
    if "enum" in schema:
        return schema["enum"][0 if good else -1]
    match schema.get("type"):
        case "object":
            return {name: instance(field, good, root) for name, field in schema["properties"].items()}
        case "array":
            return [instance(schema["items"], good, root)] * schema.get("minItems", 1)
        case "integer" | "number":
            return schema.get("maximum", 100) if good else schema.get("minimum", 0)
        case "boolean":
            return good
    return "Compared the ports."


def script(request):
    """Without the skill, 3 ports in 10 are known; with it, 8 in 10. A model named judge grades truthfully."""
    number, text = asked(request), text_of(request)
    if "judge" in request["model"]:
        schema = request["response_format"]["json_schema"]["schema"]
        return json.dumps(instance(schema, f"It uses {port(number)}" in text))
    known = number % 10 < (8 if MARK in text else 3)
    return f"It uses {port(number) if known else 'some port'}."
