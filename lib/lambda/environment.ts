/** The variables through which the stack configures a function. */
export const ENVIRONMENT = {
  stack: "DRAGOMAN_STACK",
  table: "DRAGOMAN_TABLE",
  dataKeySecret: "DRAGOMAN_DATA_KEY_SECRET",
  adminTokenSecret: "DRAGOMAN_ADMIN_TOKEN_SECRET",
  alarmTopic: "DRAGOMAN_ALARM_TOPIC",
  /** Separated by spaces. */
  corsOrigins: "DRAGOMAN_CORS_ORIGINS",
  /** Those that the web function serves, separated by spaces. */
  surfaces: "DRAGOMAN_SURFACES",
  /** The platform does not tell a web function its time limit. */
  timeoutSeconds: "DRAGOMAN_TIMEOUT_SECONDS",
} as const;

/**
 * The server admits requests by the heap's limit, and Lambda's default would leave most of the 2 GB unused. Memory is
 * billed as it is used, and a larger young generation would add 40 MB or more and save no CPU to speak of.
 */
export const WEB_NODE_OPTIONS = "--max-old-space-size=1536 --max-semi-space-size=8";

export function setting(name: keyof typeof ENVIRONMENT): string {
  const value = process.env[ENVIRONMENT[name]];
  if (!value) throw new Error(`${ENVIRONMENT[name]} is not set.`);
  return value;
}
