# docker build -t postern . && docker run -p 8080:8080 -e DATABASE_URL -e POSTERN_TOKEN -e POSTERN_PUBLIC_URL postern
FROM maven:3.10-eclipse-temurin-25 AS build
COPY . /source
# The start-up cache is recorded against PostgreSQL, which does not run as root.
RUN apt-get update && apt-get install -y --no-install-recommends xz-utils && useradd -m builder && chown -R builder /source
USER builder
RUN /source/bin/package && mkdir /tmp/postern && tar xzf /source/dist/postern-*-linux-*.tar.gz -C /tmp/postern --strip-components 1

FROM debian:stable-slim
COPY --from=build /tmp/postern /opt/postern
RUN useradd --system --create-home --uid 10001 postern
USER 10001
EXPOSE 8080
ENTRYPOINT ["/opt/postern/bin/postern"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
