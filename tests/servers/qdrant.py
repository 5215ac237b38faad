"""A stand-in for a Qdrant server: its REST routes, in front of qdrant-client's own local engine."""

from aiohttp import web
from fastapi.encoders import jsonable_encoder
from qdrant_client import QdrantClient, models

from tests.servers.base import LoopbackServer


class QdrantServer(LoopbackServer):
    def __init__(self):
        self.engine = QdrantClient(":memory:")
        self.indexes = []
        self.bodies = []

    def add_routes(self, app):
        one = "/collections/{name}"
        for method, path, handle in [
            ("GET", "/collections", lambda _name, _body: self.engine.get_collections()),
            (
                "GET",
                f"{one}/exists",
                lambda name, _: {"exists": self.engine.collection_exists(name)},
            ),
            ("GET", one, self._describe),
            ("PUT", one, self._create),
            ("DELETE", one, lambda name, _: self.engine.delete_collection(name)),
            ("PUT", f"{one}/index", self._index),
            ("PUT", f"{one}/points", self._upsert),
            ("POST", f"{one}/points/delete", lambda name, b: self.engine.delete(name, b["points"])),
            ("POST", f"{one}/points/count", lambda name, b: self.engine.count(name, _filter(b))),
            ("POST", f"{one}/points/scroll", self._scroll),
            ("POST", f"{one}/points/query", self._query),
        ]:
            app.router.add_route(method, path, self._route(handle))

    def _route(self, handle):
        async def respond(request):
            body = await request.json() if request.can_read_body else {}
            self.bodies.append(body)
            try:
                result = handle(request.match_info.get("name"), body)
            except ValueError as error:
                status = 404 if "not found" in str(error) else 400
                return web.json_response({"status": {"error": str(error)}}, status=status)
            return web.json_response(
                {"result": jsonable_encoder(result), "status": "ok", "time": 0}
            )

        return respond

    def _describe(self, name, _body):
        schema = {one["field_name"]: {"data_type": "keyword", "points": 0} for one in self.indexes}
        return self.engine.get_collection(name).model_dump() | {"payload_schema": schema}

    def _create(self, name, body):
        self.indexes.clear()
        return self.engine.create_collection(name, models.VectorParams(**body["vectors"]))

    def _index(self, _name, body):
        self.indexes.append(body)
        return {"operation_id": 0, "status": "completed"}

    def _upsert(self, name, body):
        return self.engine.upsert(name, models.Batch(**body["batch"]))

    def _scroll(self, name, body):
        points, offset = self.engine.scroll(
            name, _filter(body), limit=body["limit"], offset=body.get("offset")
        )
        return {"points": points, "next_page_offset": offset}

    def _query(self, name, body):
        return self.engine.query_points(
            name, body["query"]["nearest"], query_filter=_filter(body), limit=body["limit"]
        )


def _filter(body):
    return models.Filter(**body["filter"]) if body.get("filter") else None
