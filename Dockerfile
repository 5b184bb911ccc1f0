FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/schemary && /opt/schemary/bin/pip install --no-cache-dir "/source[postgres,kafka]"

FROM python:3.13-slim
COPY --from=build /opt/schemary /opt/schemary
RUN useradd --uid 10001 --no-create-home schemary && install -d -o schemary -m 700 /data
ENV PATH=/opt/schemary/bin:$PATH XDG_DATA_HOME=/data SCHEMARY_HOST=0.0.0.0
USER 10001
VOLUME /data
EXPOSE 8081
# Not urllib, which would send this through a proxy if http_proxy is set.
HEALTHCHECK CMD ["python", "-c", "import http.client, os; \
    node = http.client.HTTPConnection('127.0.0.1', int(os.getenv('SCHEMARY_PORT', 8081))); \
    node.request('GET', '/health/ready'); assert node.getresponse().status == 200"]
ENTRYPOINT ["schemary"]
CMD ["serve", "--auth", "basic"]
