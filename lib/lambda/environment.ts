/** The variables through which the stack configures a function. */
export const ENVIRONMENT = {
  stack: "DRAGOMAN_STACK",
  table: "DRAGOMAN_TABLE",
  dataKeySecret: "DRAGOMAN_DATA_KEY_SECRET",
  adminTokenSecret: "DRAGOMAN_ADMIN_TOKEN_SECRET",
  /** Separated by spaces. */
  corsOrigins: "DRAGOMAN_CORS_ORIGINS",
} as const;

export const METRIC_NAMESPACE = "Dragoman";

/** The one dimension, which holds the stack's name. Each further combination would be billed as a metric of its own. */
export const METRIC_DIMENSION = "service";

/** What the functions publish, and the stack's alarms and dashboard read. */
export type MetricName = "Failed" | "FirstOutputTime" | "Tokens" | "PoolExhausted" | "LoginNeeded";
