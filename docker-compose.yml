# Planward and its Postgres. The secrets have no defaults: docs/install.md shows how to put them in .env.
services:
  planward:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # Stopping the container ends its runs, so wait out --drain-timeout (10m) and --stop-grace (2m).
    stop_grace_period: 13m
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PLANWARD_DATABASE_URL: "postgres://planward:${POSTGRES_PASSWORD:?see docs/install.md}@postgres/planward?sslmode=disable"
      PLANWARD_SECRET_KEY: "${PLANWARD_SECRET_KEY:?see docs/install.md}"
      PLANWARD_ADMIN_TOKEN: "${PLANWARD_ADMIN_TOKEN:?see docs/install.md}"
      PLANWARD_PUBLIC_URL: "${PLANWARD_PUBLIC_URL:-http://127.0.0.1:8080}"
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/var/lib/planward
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      POSTGRES_USER: planward
      POSTGRES_DB: planward
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?see docs/install.md}"
    healthcheck:
      # Over TCP, because the image's first start listens on the socket while it is still setting up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=planward]
      interval: 2s
      retries: 60
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  data:
  postgres:
