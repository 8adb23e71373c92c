import { type Command, Option } from "commander";
import { type Compute, FUNCTIONS, SURFACES, type SurfaceName } from "../http/functions.ts";
import { DataFolder, DEFAULT_FOLDER } from "../local/data-folder.ts";
import { Failure } from "./failure.ts";

const TOKEN_VARIABLE = "DRAGOMAN_ADMIN_TOKEN";

export interface GatewayOptions {
  readonly local?: boolean;
  readonly data?: string;
  readonly url?: string;
  readonly stack?: string;
  readonly region?: string;
  readonly profile?: string;
  readonly json?: boolean;
}

/** Where the gateway that a command talks to is, and its admin token. */
export interface GatewayAddress {
  /** Tells the operator which gateway this is. */
  readonly label: string;
  /** It ends in `/internal/v1`. */
  readonly adminUrl: string;
  readonly token: string;
  readonly baseUrls: BaseUrls;
  /** Known only for a gateway that was found by its stack. */
  readonly deployment?: Deployment;
}

export interface Deployment {
  readonly region: string | undefined;
  readonly compute: Compute;
  /** The base URLs past CloudFront, if the stack has a domain. */
  readonly directUrls: BaseUrls;
}

/** The base URL of each surface that the gateway is known to have. */
export type BaseUrls = Readonly<Partial<Record<SurfaceName, string>>>;

export function addGatewayOptions(command: Command): Command {
  const deployed = ["stack", "region", "profile"];
  const local = ["url", ...deployed];
  return command
    .option("--json", "print JSON")
    .optionsGroup("Which gateway:")
    .option("--stack <name>", "the deployed stack (default: Dragoman)")
    .option("--region <region>", "the stack's AWS region")
    .option("--profile <name>", "the AWS profile that finds the stack")
    .addOption(new Option("--local", `the one that \`serve\` runs on ${DEFAULT_FOLDER}`).conflicts(local))
    .addOption(new Option("--data <folder>", "the one that `serve` runs on this folder").conflicts(local))
    .addOption(
      new Option("--url <url>", `the one at this URL, with its token in ${TOKEN_VARIABLE}`).conflicts(deployed),
    )
    .optionsGroup("Options:");
}

/** An option that is given but empty, as from an unset shell variable, must not fall back to the default stack. */
export async function findGateway(options: GatewayOptions): Promise<GatewayAddress> {
  const [empty] = Object.entries(options).find(([, value]) => value === "") ?? [];
  if (empty) throw new Failure("usage", `--${empty} is empty.`);
  if (options.local || options.data) return localGateway(new DataFolder(options.data ?? DEFAULT_FOLDER));
  if (options.url) return gatewayAt(options.url);
  const { stackGateway } = await import("./stack.ts");
  return stackGateway(options, await adviceOnLocalRun());
}

async function adviceOnLocalRun(): Promise<string> {
  const url = (await new DataFolder(DEFAULT_FOLDER).holder())?.url;
  return url ? `A local gateway is running at ${url}: add --local to use it.` : "For a local run, add --local.";
}

async function localGateway(folder: DataFolder): Promise<GatewayAddress> {
  const url = (await folder.holder())?.url;
  if (!url)
    throw new Failure("unreachable", `No gateway is running on ${folder.path}. Start one with \`dragoman serve\`.`);
  return {
    ...addressesBelow(url),
    label: `local run at ${url} (${folder.path})`,
    token: await folder.secret("admin-token"),
  };
}

function gatewayAt(text: string): GatewayAddress {
  const url = URL.parse(text);
  if (!url || url.search || url.username || url.password || !/^https?:$/.test(url.protocol))
    throw new Failure("usage", "--url must be an https URL with no query or password.");
  if (url.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname))
    throw new Failure("usage", "--url must be https, or the admin token would cross the network in the clear.");
  const token = process.env[TOKEN_VARIABLE]?.trim();
  if (!token) throw new Failure("usage", `--url needs the admin token in ${TOKEN_VARIABLE}.`);
  const root = url.origin + url.pathname.replace(/(\/internal(\/v1)?)?\/?$/, "");
  const { adminUrl, baseUrls } = addressesBelow(root);
  // A Function URL serves one surface, and tells nothing of the others.
  return { label: root, adminUrl, token, baseUrls: url.hostname.includes(".lambda-url.") ? {} : baseUrls };
}

const addressesBelow = (root: string) => ({
  adminUrl: root + FUNCTIONS.admin.basePath,
  baseUrls: Object.fromEntries(SURFACES.map((name) => [name, root + FUNCTIONS[name].basePath])),
});
