"""``spanpulse logins``"""

from __future__ import annotations

import secrets
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse.terminal import print_table
from spanpulse_cloud.options.common import names

if TYPE_CHECKING:
    from spanpulse_cloud.console.logins import Person


def logins(
    server: Annotated[Path, Argument(metavar="DIR", help="The server's folder, from `provision`.")],
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Whom to add or change. Default: list everyone.")
    ] = None,
    role: Annotated[
        str | None, Option(metavar="viewer|engineer", help="Engineers may act. At first: viewer.")
    ] = None,
    structures: Annotated[
        str | None, Option(metavar="ID,ID", help="Those that the person sees, or `all`. At first: all.")
    ] = None,
    new_password: Annotated[bool, Option("--new-password", help="Generate another password.")] = False,
    ask_password: Annotated[
        bool, Option("--ask-password", help="Type a password, or pipe it in, in place of a generated one.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Take the login away, at once.")] = False,
) -> None:
    """List, add, change or remove the people who may use a server's console."""
    from spanpulse_cloud.console.logins import Logins, Person

    register = Logins(server)
    if name is None:
        if role or structures is not None or new_password or ask_password or remove:
            raise InputError("Name the person.")
        people = register.read().people.values()
        print_table(["Name", "Role", "Structures"], ([one.name, one.role, _scope(one)] for one in people))
    elif remove:
        register.remove(name)
        print(f"{name} can no longer log in.")
    else:
        person = _with_rights(register.find(name) or Person(name=name.strip()), role, structures, server)
        generated = ""
        if ask_password:
            person = person.with_password(_typed_password())
        elif new_password or not person.password_hash:
            generated = "-".join(secrets.token_hex(2) for _ in range(5))
            person = person.with_password(generated)
        register.keep(person)
        print(f"{person.name}: {person.role} of {_scope(person)}.")
        if generated:
            print(f"The password is shown only now: {generated}")


def _with_rights(person: Person, role: str | None, structures: str | None, server: Path) -> Person:
    from spanpulse_cloud.console.logins import LoginRole

    if role is not None:
        if role not in list(LoginRole):
            raise InputError(f"The role is viewer or engineer, not {role!r}.")
        person = person.model_copy(update={"role": LoginRole(role)})
    if structures is None:
        return person
    known = sorted(path.parent.name for path in server.glob("gateways/*/site.toml"))
    if structures == "all" and "all" not in known:
        return person.model_copy(update={"structures": None})
    listed = tuple(names(structures) or [""])
    if unknown := [one for one in listed if one not in known]:
        raise InputError(f"There is no structure with the id {unknown[0]!r}; there are {', '.join(known)}.")
    return person.model_copy(update={"structures": listed})


def _scope(person: Person) -> str:
    return "all structures" if person.structures is None else ", ".join(person.structures)


def _typed_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass()
    if getpass("Again: ") != password:
        raise InputError("The two passwords differ.")
    return password
