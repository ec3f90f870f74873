// Swagger UI, pointed at this server.

const spec = await (await fetch("openapi.json")).json();

// Only the browser knows the prefix that a gateway has put before the paths.
spec.servers = [{ url: new URL(".", location.href).href.replace(/\/$/, "") }];

// A file input can show no example, so the route that needs two files is given them if none is chosen.
const EXAMPLE_PARTS = { forecasts: "ForecastsCsv", file: "MeterCsv" };
const scoring = spec.paths["/score/file"].post;
scoring.description = "Choose no files here to try it with an example.";
scoring.requestBody.required = false;
scoring.requestBody.content["multipart/form-data"].schema.required = [];

function requestInterceptor(request) {
  const hasFiles = request.body instanceof FormData && [...request.body.values()].some((it) => it instanceof File);
  if (!new URL(request.url).pathname.endsWith("/score/file") || hasFiles) return request;
  const body = new FormData();
  for (const [part, name] of Object.entries(EXAMPLE_PARTS)) {
    body.append(part, new File(spec.components.schemas[name].examples, `${part}.csv`));
  }
  return Object.assign(request, { body });
}

window.SwaggerUIBundle({ spec, dom_id: "#docs", tryItOutEnabled: true, validatorUrl: null, requestInterceptor });
