"""Nova and Cinder of Pike: what they leave out or ignore, beyond what the services refuse by microversion.

After each service's `rest_api_version_history.rst`.
"""

from ...cloud import Row
from ...web import Proceed, Reply, Request, intercept

RECORDED_SINCE_QUEENS = {"attach_interface", "detach_interface", "attach_volume", "detach_volume", "lock", "unlock"}


@intercept("oldest", r"^nova GET .*/os-instance-actions")
def instance_actions(request: Request, proceed: Proceed) -> Reply:
    def dated(action: Row) -> Row:
        return {name: value for name, value in action.items() if name != "updated_at" or request.version >= 58}

    reply = proceed(request)
    if "instanceAction" in reply.body:
        return Reply(200, {"instanceAction": dated(reply.body["instanceAction"])})
    unknown = RECORDED_SINCE_QUEENS if request.cloud.settings.compute_microversion <= 53 else ()
    reply.body["instanceActions"] = [
        dated(each) for each in reply.body["instanceActions"] if each["action"] not in unknown
    ]
    return reply


@intercept("oldest", r"^cinder POST .*/volumes$")
def create_volume(request: Request, proceed: Proceed) -> Reply:
    """Before 3.53 Cinder passes over a field that it does not know."""
    if request.cloud.settings.volume_microversion < 47:
        request.body("volume").pop("backup_id", None)
    return proceed(request)
