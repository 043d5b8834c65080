"""Personas: the kinds of user for whom questions are written."""

from pathlib import Path

from dokimi.content.documents import read_json_or_yaml
from dokimi.content.fields import fields, listed, text, texts
from dokimi.core.errors import BadInput
from dokimi.core.structured import Shape

EXAMPLE = '{"personas": [{"name": "...", "description": "..."}]}'


class Persona(Shape):
    id: str
    name: str
    description: str
    skill_level: str
    concerns: list[str]
    typical_questions: list[str]


def read_personas(path: Path) -> list[Persona]:
    document = read_json_or_yaml(path)
    entries = document if isinstance(document, list) else listed(fields(document, path), "personas", path)
    personas: dict[str, Persona] = {}
    for number, given in enumerate(entries, 1):
        where = (path, f"persona {number}")
        entry = fields(given, *where)
        name = text(entry, "name", *where, needed=True)
        persona = Persona(
            id=text(entry, "id", *where) or name,
            name=name,
            description=text(entry, "description", *where, needed=True),
            skill_level=text(entry, "skill_level", *where),
            concerns=list(texts(entry, "concerns", *where)),
            typical_questions=list(texts(entry, "typical_questions", *where)),
        )
        if personas.setdefault(persona.id, persona) is not persona:
            raise BadInput(*where, f'the id "{persona.id}" is used twice. Give each persona its own id.')
    if not personas:
        raise BadInput(path, f"there is no persona in this file. Write {EXAMPLE}")
    return list(personas.values())
