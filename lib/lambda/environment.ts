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

export function setting(name: keyof typeof ENVIRONMENT): string {
  const value = process.env[ENVIRONMENT[name]];
  if (!value) throw new Error(`${ENVIRONMENT[name]} is not set.`);
  return value;
}
