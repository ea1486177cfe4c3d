// An HTTP/2 server on loopback that treats each request as its body says, the first time it sees
// that body. It prints its port, and then the body of each request that it carries out.
const fs = require("fs");
const http2 = require("http2");

const [cert, key] = process.argv.slice(2).map((path) => fs.readFileSync(path));
const server = http2.createSecureServer({ cert, key });
const { NGHTTP2_REFUSED_STREAM, NGHTTP2_INTERNAL_ERROR, NGHTTP2_NO_ERROR } = http2.constants;
const seen = new Set();
let socket;

const refusals = {
  refuse: (stream) => stream.close(NGHTTP2_REFUSED_STREAM),
  "go away before": (stream) => stream.session.goaway(NGHTTP2_NO_ERROR, stream.id - 2),
};
const faults = {
  reset: (stream) => stream.close(NGHTTP2_INTERNAL_ERROR),
  "reset and close": (stream) => {
    stream.close(NGHTTP2_INTERNAL_ERROR, () => socket.end());
  },
  "go away after": (stream) => stream.session.destroy(),
  close: () => socket.end(),
  vanish: () => socket.destroy(),
};

server.on("secureConnection", (latest) => (socket = latest));
server.on("stream", (stream) => {
  let body = "";
  stream.on("error", () => {});
  stream.on("data", (data) => (body += data));
  stream.on("end", () => {
    const first = !seen.has(body);
    seen.add(body);
    const refusal = refusals[body.split(" #")[0]];
    if (first && refusal) return refusal(stream);
    console.log(body);
    if (first && faults[body]) return faults[body](stream);
    stream.respond({ ":status": 200 });
    stream.end("{}");
  });
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
