// An OpenID provider with one confidential client. Anyone may sign in, and "ada" is in the group "root".
// Arguments: the folder that has node_modules, the port, and the client's redirect URIs.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, port, ...redirects] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(createRequire(`${folder}/`).resolve("oidc-provider")));

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "console", client_secret: "s3cret +/%:&", redirect_uris: redirects }],
  claims: { openid: ["sub", "groups"] },
  cookies: { keys: ["for tests"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: [sub === "ada" ? "root" : "sales"] }) }),
});
// Its sign-in page asks for a font from the internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
provider.listen(Number(port), "127.0.0.1");
