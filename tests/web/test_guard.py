import http.client
import re

import pytest

from devoid.web.guard import MAX_UPLOAD


@pytest.fixture
def bare(serve, open_library, tmp_path):
    return serve(open_library(tmp_path))


def test_every_address_needs_the_token(client):
    id = client.ask("search")["items"][0]["id"]
    paths = [path.replace("{id}", id) for path in client.get("/openapi.json").json()["paths"]]
    paths += ["/", "/openapi.json", "/nothing", *re.findall(r'"(/static/[^"?]+)', client.get("/").text)]
    del client.headers["Authorization"]
    assert len(set(paths)) > 20
    for path in set(paths):
        for params in ({}, {"token": ""}, {"token": client.token[:-1]}, {"token": "é"}):
            for method in ("GET", "POST"):
                response = client.request(method, path, params=params)
                assert response.status_code == 403
                assert "token is missing" in response.json()["detail"]
        assert client.get(path, params={"token": client.token}).status_code != 403


def test_other_hosts_and_origins_are_refused_even_with_the_token(bare):
    port = bare.base_url.port
    for headers, code in [
        ({"Host": f"localhost:{port}"}, 200),
        ({"Origin": f"http://127.0.0.1:{port}"}, 200),
        ({"Host": f"photos.example:{port}"}, 403),
        ({"Host": f"127.0.0.1.example:{port}"}, 403),
        ({"Host": f"127.0.0.1:{port + 1}"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Origin": "https://photos.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert bare.get("/api/status", headers=headers).status_code == code, headers


def test_answers_set_no_cookie_and_keep_the_token_out_of_referrers(bare):
    for path in ("/", "/static/main.js", "/api/status", "/nothing", "/?token=old"):
        headers = bare.get(path).headers
        assert "set-cookie" not in headers
        assert headers["referrer-policy"] == "no-referrer"
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
    assert [bare.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_a_large_upload_is_refused_before_it_is_sent(bare):
    connection = http.client.HTTPConnection("127.0.0.1", bare.base_url.port, timeout=10)
    connection.request("POST", f"/api/examples?token={bare.token}", None, {"Content-Length": MAX_UPLOAD + 1})
    response = connection.getresponse()
    assert (response.status, b"50 MB" in response.read()) == (413, True)
    connection.close()


def test_an_upload_of_unknown_length_stops_at_the_limit(bare):
    chunks = (bytes(10**6) for _ in range(MAX_UPLOAD // 10**6 + 1))
    assert bare.post("/api/examples", content=chunks).status_code == 413


def test_files_are_served_only_by_an_id_that_was_handed_out(serve, open_library, folder):
    first, second = serve(open_library(folder)), serve(open_library(folder))
    item = first.ask("search")["items"][0]
    assert second.ask("search")["items"][0]["id"] != item["id"]
    assert str(folder) not in first.get("/api/search").text
    for id in (item["id"], "1", "coffee.png", str(folder / "coffee.png").replace("/", "%2F")):
        assert second.get(f"/api/photos/{id}/picture").status_code == 404
        assert second.get("/api/search", params={"like": id}).status_code == 404
    for name in ("..%2Fapp.py", "index.html"):
        assert second.get(f"/static/{name}").status_code == 404
