/** The variables through which the stack tells a function where its state is. */
export const ENVIRONMENT = {
  table: "DRAGOMAN_TABLE",
  dataKeySecret: "DRAGOMAN_DATA_KEY_SECRET",
  adminTokenSecret: "DRAGOMAN_ADMIN_TOKEN_SECRET",
} as const;
