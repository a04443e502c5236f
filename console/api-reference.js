// Starts Swagger UI at `/docs`.

/** The globals that its own scripts define. */
const { SwaggerUIBundle, SwaggerUIStandalonePreset } = /** @type {any} */ (window);

/** By default it sends an empty part for each file that was not chosen, which the service refuses as a damaged one. */
const leaveOutEmptyParts = () => ({ components: { ParameterIncludeEmpty: () => null } });

window.addEventListener("load", () =>
  SwaggerUIBundle({
    dom_id: "#swagger-ui",
    url: "../openapi.json",
    deepLinking: true,
    validatorUrl: null,
    layout: "StandaloneLayout",
    presets: [SwaggerUIBundle.presets.apis, SwaggerUIStandalonePreset],
    plugins: [leaveOutEmptyParts],
  }),
);
