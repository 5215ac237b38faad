"""A docs site whose pages a test can change."""

from aiohttp import web

from tests.servers.base import LoopbackServer


def page(title, text, *links):
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    return f"<html><title>{title}</title><nav>{menu}</nav><h1>{title}</h1><p>{text}</p></html>"


def sitemap(*urls, index=False):
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><{root} xmlns="{namespace}">{entries}</{root}>'


class Redirect(str):
    pass


class SiteServer(LoopbackServer):
    """`pages` maps a path to text, bytes, a status or a `Redirect`."""

    def __init__(self):
        self.pages = {}
        self.requested = []

    def add_routes(self, app):
        app.router.add_get("/{path:.*}", self._serve)

    async def _serve(self, request):
        self.requested.append(request.path_qs)
        found = self.pages.get(request.path, 404)
        if isinstance(found, Redirect):
            raise web.HTTPFound(found)
        if isinstance(found, int):
            return web.Response(status=found)
        if isinstance(found, bytes):
            return web.Response(body=found)
        kinds = {"<html": "text/html", "<?xml": "application/xml"}
        return web.Response(text=found, content_type=kinds.get(found[:5], "text/plain"))
