import { Duration } from "aws-cdk-lib";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import * as cloudfront from "aws-cdk-lib/aws-cloudfront";
import { HttpOrigin } from "aws-cdk-lib/aws-cloudfront-origins";
import { CfnRecordSet } from "aws-cdk-lib/aws-route53";
import { CloudFrontTarget } from "aws-cdk-lib/aws-route53-targets";
import { Construct } from "constructs";
import { FUNCTIONS, type FunctionName, REPLY_SECONDS_HEADER } from "../lib/http/functions.ts";
import { acknowledge } from "./acknowledge.ts";
import type { Origin } from "./compute.ts";
import type { DomainSettings } from "./options.ts";

/** Errors have a cache lifetime of their own, and one caller's must never reach another. */
const CACHEABLE_ERRORS = [400, 403, 404, 405, 414, 416, 500, 501, 502, 503, 504];

/** One host name for all functions. CloudFront only relays: it neither caches nor compresses. */
export class Domain extends Construct {
  readonly distribution: cloudfront.Distribution;
  readonly host: string;
  /** The host, unless CloudFront assigns it. */
  readonly ownName: string | undefined;

  constructor(scope: Construct, id: string, origins: readonly Origin[], settings: DomainSettings) {
    super(scope, id);
    const { name, certificateArn, hostedZoneId, readTimeoutSeconds } = settings;
    // The first function also gets the paths without a prefix, and answers them with a base URL.
    const [first, ...others] = origins;
    if (!first) throw new Error("A domain needs a function to serve.");
    const routes = others.flatMap(({ serves, host }) =>
      serves.map((served) => [patternOf(served), relayTo(host, readTimeoutSeconds)]),
    );
    this.distribution = new cloudfront.Distribution(this, "Distribution", {
      defaultBehavior: relayTo(first.host, readTimeoutSeconds),
      additionalBehaviors: Object.fromEntries(routes),
      errorResponses: CACHEABLE_ERRORS.map((httpStatus) => ({ httpStatus, ttl: Duration.seconds(0) })),
      ...(name &&
        certificateArn && {
          domainNames: [name],
          certificate: Certificate.fromCertificateArn(this, "Certificate", certificateArn),
          minimumProtocolVersion: cloudfront.SecurityPolicyProtocol.TLS_V1_2_2021,
        }),
    });
    this.ownName = name;
    this.host = name ?? this.distribution.distributionDomainName;
    if (name && hostedZoneId) this.#addRecords(name, hostedZoneId);
    acknowledge(this.distribution, {
      CFR1: "A gateway key decides who may call, from anywhere.",
      CFR2: "A web ACL bills by the month, and its rules would take prompts for attacks.",
      CFR3: "The functions log each request. Access logs would record the keys that Gemini clients put in the query.",
      ...(!name && { CFR4: "The TLS policy of CloudFront's own certificate cannot be set." }),
    });
  }

  #addRecords(name: string, hostedZoneId: string): void {
    const aliasTarget = {
      dnsName: this.distribution.distributionDomainName,
      hostedZoneId: CloudFrontTarget.getHostedZoneId(this),
    };
    for (const type of ["A", "AAAA"]) new CfnRecordSet(this, type, { type, name, hostedZoneId, aliasTarget });
  }
}

/** The admin function also serves the console, beside its API. */
const patternOf = (name: FunctionName) => (name === "admin" ? "/internal/*" : `${FUNCTIONS[name].basePath}*`);

function relayTo(host: string, readTimeoutSeconds: number): cloudfront.BehaviorOptions {
  return {
    // Origin access control is no option: it needs clients to send a hash of each body.
    origin: new HttpOrigin(host, {
      readTimeout: Duration.seconds(readTimeoutSeconds),
      // The gateway ends a slow reply before CloudFront would, since SDKs retry CloudFront's 504 and pay again.
      customHeaders: { [REPLY_SECONDS_HEADER]: String(readTimeoutSeconds) },
    }),
    allowedMethods: cloudfront.AllowedMethods.ALLOW_ALL,
    viewerProtocolPolicy: cloudfront.ViewerProtocolPolicy.HTTPS_ONLY,
    cachePolicy: cloudfront.CachePolicy.CACHING_DISABLED,
    // This forwards Authorization, cookies and the query. A function answers only to its own Host.
    originRequestPolicy: cloudfront.OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER,
    compress: false,
  };
}
