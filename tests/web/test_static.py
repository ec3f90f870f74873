import pytest


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/", "html"), ("/docs", "html"), ("/static/main.js", "javascript"), ("/static/swagger-ui.css", "css")],
)
def test_files_come_compressed_and_are_not_sent_twice(server, path, kind):
    first = server.get(path)
    assert first.headers["content-type"].startswith(f"text/{kind}")
    assert first.headers["content-encoding"] == "gzip"
    assert "default-src 'none'" in first.headers["content-security-policy"]
    assert "unsafe" not in first.headers["content-security-policy"]
    assert server.get(path, headers={"if-none-match": first.headers["etag"]}).status_code == 304

    plain = server.get(path, headers={"accept-encoding": "identity"})
    assert "content-encoding" not in plain.headers
    assert plain.content == first.content


@pytest.mark.parametrize("name", ["missing.js", "index.html", "..%2Froutes.py", "%2E%2E", "__init__.py"])
def test_only_listed_files_are_served(server, name):
    assert server.get(f"/static/{name}").status_code == 404


def test_the_example_is_a_year_that_the_file_routes_read(server):
    example = server.get("/example.csv")
    assert "synthetic" in example.headers["content-disposition"]
    options = {name: example.headers[f"wattcast-{name}"] for name in ("timezone", "country")}
    answer = server.post("/forecast/file", params=options, content=example.content).json()
    assert (answer["read"]["hours"], answer["notes"]) == (365 * 24, [])
