import { misconfigured, type Upstream } from "./runtime.ts";

/** A region becomes part of a host name, where a dot or a slash would send the credential elsewhere. */
export function awsRegion(region: string | undefined, setting: string, upstream: Upstream): string {
  if (region && /^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/.test(region)) return region;
  throw misconfigured(upstream, `\`${setting}\` must name an AWS region, such as us-east-1`);
}
