// Swagger UI, pointed at this server.

const spec = await (await fetch("openapi.json")).json();

// Only the browser knows the prefix that a gateway has put before the paths.
spec.servers = [{ url: new URL(".", location.href).href.replace(/\/$/, "") }];

window.SwaggerUIBundle({ spec, dom_id: "#docs", tryItOutEnabled: true, validatorUrl: null });
