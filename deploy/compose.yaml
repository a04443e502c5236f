# Two replicas on one PostgreSQL, behind nginx. docs/deploy.md shows how to make ./secrets.
name: irislive

x-replica: &replica
  build:
    context: ..
    target: ${IRISLIVE_TARGET:-slim}
  # The password reaches the service by PGPASSWORD, so that `docker inspect` does not show it.
  entrypoint:
    - sh
    - -ec
    - PGPASSWORD=$$(cat /run/secrets/postgres_password); export PGPASSWORD; exec irislive "$$@"
    - irislive
  command: [serve]
  environment:
    IRISLIVE_DATABASE: postgres://irislive@postgres/irislive
    IRISLIVE_API_KEY_FILE: /run/secrets/api_keys
    IRISLIVE_ADMIN_KEY_FILE: /run/secrets/admin_key
    IRISLIVE_MEMORY_BUDGET_MB: "768"
  secrets: [api_keys, admin_key, postgres_password]
  # The budget, and room for connections and the process itself.
  mem_limit: 1280m
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than --shutdown-delay-s (1) and --shutdown-timeout-s (20) together.
  stop_grace_period: 25s
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  # Each replica has a name, so that they can be restarted in turn. nginx.conf lists them.
  irislive-1: *replica
  irislive-2: *replica

  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: irislive
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    read_only: true
    tmpfs: [/tmp, /var/run/postgresql]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      # Over TCP, which stays closed while the image first sets the database up.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, irislive]
      interval: 2s
      retries: 30
    restart: unless-stopped

  nginx:
    image: nginx:stable
    # Plain text, so loopback only. Add TLS to nginx.conf before opening these to a network.
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    read_only: true
    tmpfs: [/var/cache/nginx, /run]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on:
      irislive-1:
        condition: service_healthy
      irislive-2:
        condition: service_healthy

volumes:
  postgres:

secrets:
  api_keys:
    file: ./secrets/api_keys
  admin_key:
    file: ./secrets/admin_key
  postgres_password:
    file: ./secrets/postgres_password
