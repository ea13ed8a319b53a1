"""Nova with no block storage in the catalog, after `nova/volume/cinder.py` and `nova/compute/api.py`."""

from ...web import Proceed, Refusal, Reply, Request, intercept


@intercept("no_cinder", "nova POST .*/os-volume_attachments$")
def attach(request: Request, proceed: Proceed) -> Reply:
    raise Refusal(500, "Unexpected API Error. <class 'keystoneauth1.exceptions.catalog.EndpointNotFound'>")


@intercept("no_cinder", "nova POST .*/servers$")
def boot(request: Request, proceed: Proceed) -> Reply:
    """A volume or a snapshot is looked up at once. One that Nova is to make is first missed on the host."""
    server = request.body("server")
    mappings = server.get("block_device_mapping_v2", [])
    on_volumes = [each for each in mappings if each.get("destination_type") == "volume"]
    if on_volumes and all(each.get("source_type") in ("image", "blank") for each in on_volumes):
        image = next((each["uuid"] for each in on_volumes if each.get("uuid")), None)
        server.pop("block_device_mapping_v2")
        server["imageRef"] = server.get("imageRef") or image
        server["metadata"] = server.get("metadata", {}) | {"lab_fail": "boot"}
    return proceed(request)
