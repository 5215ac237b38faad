"""An OpenID Connect provider: the code flow with PKCE, and ID tokens signed with RS256."""

import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe

from aiohttp import BasicAuth, web
from joserfc import jwt
from joserfc.jwk import RSAKey
from yarl import URL

from tests.servers.base import LoopbackServer


class OidcServer(LoopbackServer):
    """Its page has a button for each of `accounts`, which holds their claims by name."""

    client_id, client_secret = "corvid", "the-clients-secret"

    def __init__(self, **accounts):
        self.accounts = accounts
        self._key = RSAKey.generate_key(2048, {"kid": "1"})
        self._grants = {}

    def add_routes(self, app):
        app.router.add_get("/.well-known/openid-configuration", self._describe)
        app.router.add_get("/keys", self._keys)
        app.router.add_get("/authorize", self._ask)
        app.router.add_post("/authorize", self._grant)
        app.router.add_post("/token", self._token)

    async def _describe(self, _):
        return web.json_response(
            {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/authorize",
                "token_endpoint": f"{self.url}/token",
                "jwks_uri": f"{self.url}/keys",
                "id_token_signing_alg_values_supported": ["RS256"],
                "code_challenge_methods_supported": ["S256"],
            }
        )

    async def _keys(self, _):
        return web.json_response({"keys": [self._key.as_dict(private=False)]})

    async def _ask(self, request):
        if request.query["client_id"] != self.client_id or "openid" not in request.query["scope"]:
            raise web.HTTPBadRequest
        buttons = "".join(f"<button name=who value={who}>{who}</button>" for who in self.accounts)
        return web.Response(text=f"<form method=post>{buttons}</form>", content_type="text/html")

    async def _grant(self, request):
        asked, code = request.query, token_urlsafe()
        self._grants[code] = ((await request.post())["who"], asked)
        raise web.HTTPFound(URL(asked["redirect_uri"]).with_query(code=code, state=asked["state"]))

    async def _token(self, request):
        form, client = await request.post(), BasicAuth.decode(request.headers["Authorization"])
        if (client.login, client.password) != (self.client_id, self.client_secret):
            return web.json_response({"error": "invalid_client"}, status=401)
        who, asked = self._grants.pop(form["code"])
        proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if (proof.decode(), form["redirect_uri"]) != (
            asked["code_challenge"],
            asked["redirect_uri"],
        ):
            return web.json_response({"error": "invalid_grant"}, status=400)
        now = int(time.time())
        claims = {"iss": self.url, "aud": self.client_id, "sub": who, "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 300} | self.accounts[who]
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, claims, self._key)
        return web.json_response({"access_token": "a", "token_type": "Bearer", "id_token": signed})
