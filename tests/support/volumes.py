"""Volume types, backups and transfers, made by hand."""

import uuid

from tests.support.project import until
from tests.support.raw import Api
from tests.support.trust import stranger


def volume_type(project, **specs: str) -> str:
    name = f"t{uuid.uuid4().hex[:8]}"
    request = {"name": name, "extra_specs": specs, "os-volume-type-access:is_public": False}
    admin = Api(project.admin.block_storage)
    made = admin("POST /types", {"volume_type": request})
    admin(f"POST /types/{made['id']}/action", {"addProjectAccess": {"project": project.id}}, 202)
    return name


def shared_type(project) -> str:
    return volume_type(project, multiattach="<is> True")


def shown(project, volume: str) -> dict:
    return stranger(project).cinder(f"GET /volumes/{volume}")


def back_up(project, volume: str) -> str:
    project.volume_quota(backups=-1)
    cinder = stranger(project).cinder
    backup = cinder("POST /backups", {"backup": {"volume_id": volume}}, 202)["id"]
    until(lambda: cinder(f"GET /backups/{backup}")["status"] == "available")
    return backup


def restore(project, backup: str, over: str | None = None) -> str:
    by_hand = stranger(project)
    made = by_hand.cinder(f"POST /backups/{backup}/restore", {"restore": {"volume_id": over}}, 202)
    return by_hand.volume_is({"id": made["volume_id"]}, "available")["id"]


def transfer(giver, taker, volume: str) -> None:
    offer = stranger(giver).cinder("POST /os-volume-transfer", {"transfer": {"volume_id": volume}}, 202)
    stranger(taker).cinder(
        f"POST /os-volume-transfer/{offer['id']}/accept", {"accept": {"auth_key": offer["auth_key"]}}, 202
    )
