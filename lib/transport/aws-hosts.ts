const USUAL_DOMAIN = "amazonaws.com";

/** The partitions with a domain of their own, by how their regions' names begin. GovCloud shares the usual one. */
const DOMAINS = Object.entries({
  "cn-": "amazonaws.com.cn",
  "eusc-": "amazonaws.eu",
  "us-iso-": "c2s.ic.gov",
  "us-isob-": "sc2s.sgov.gov",
  "us-isof-": "csp.hci.ic.gov",
  "eu-isoe-": "cloud.adc-e.uk",
});

const DUAL_STACK_DOMAINS = ["api.aws", "api.amazonwebservices.com.cn", "api.amazonwebservices.eu"];

export function awsOrigin(service: string, region: string): string {
  const [, domain = USUAL_DOMAIN] = DOMAINS.find(([prefix]) => region.startsWith(prefix)) ?? [];
  return `https://${service}.${region}.${domain}`;
}

/** Whether a URL is at AWS, in any partition. */
export function isAwsUrl(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  const domains = [USUAL_DOMAIN, ...DUAL_STACK_DOMAINS, ...DOMAINS.map(([, domain]) => domain)];
  return protocol === "https:" && domains.some((domain) => hostname.endsWith(`.${domain}`));
}
